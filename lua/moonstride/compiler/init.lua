-- The compiler's interface: Lua functions and argument types in, C text out. It knows no device.
--
-- A function is parsed (parser), typed into a tree (checker) and printed as C (emitter). Whatever
-- it reads from outside is recorded (captures), and checked and packed at each call (reader).

local callable = require "moonstride.compiler.callable"
local checker = require "moonstride.compiler.checker"
local library = require "moonstride.compiler.library"
local parts = require "moonstride.compiler.parts"
local unit = require "moonstride.compiler.unit"

local compiler = {}

---A Lua function, a string, a type, or a table made by `compiler.fn` or `compiler.generic`.
---@alias Callable function|string|table

---@class CompileOptions
---@field role? string what messages call the function: "the operator", "before"
---@field expect? moonstride.Type the type of a table that it returns; nothing else is converted
---@field writes? boolean it may write captured arrays, and need return nothing

---A function's result types; a weak result is listed as i64 or f64, and marked in `weak`.
---@class ResultTypes
---@field [integer] moonstride.Type
---@field weak boolean[]

---In C: `R name(ms_context *context, T1 first, ...)`, all in storage types. `R` is `void`, the one
---result's type, or a struct of members `r0`, `r1`, ...; `result_type` spells it.
---@class CompiledFunction
---@field name string
---@field results ResultTypes
---@field result_type string

---@class CompiledUnit
---@field source string
---@field faults string[] the message of each fault site
---@field values_size integer 0 when nothing travels
---@field array_count integer
---@field written_arrays integer bit i is set when captured array i (from 0) is written
---@field operator_values_size integer how much of the values belongs to the first function added
---@field operator_array_count integer
---@field operator_is_exact? boolean whether that function never rounds a float
---@field operator_compares? boolean whether it compares numbers
---@field in_words boolean whether a GPU may keep its accumulator in words
---@field cost integer about how many instructions the functions take, once each
---@field read fun(...: Callable): string?, table[]? takes the functions in the order added, or
---others of the same identity; gives the values' bytes and the arrays (a list not to be changed),
---or nil when something that was compiled in has changed

---`fn(text, names)`: a string function that also sees `names`. The result is a table that is known
---by its raw field `kernel_text`, so a caller may add fields and set its metatable.
compiler.fn = callable.from_text

---`generic(choose)`: a function that depends on its argument types. `choose(argument_types)` gives
---a Callable, or nil and the reason to refuse; it must give the same for the same types. The result
---is known by its raw field `kernel_choose`, and is open to additions likewise.
compiler.generic = callable.generic

---`identity(fn)`: a cheap table key, shared by all closures of a prototype and all uses of a text;
---nil for what is no Callable.
compiler.identity = callable.identity

---`unit(accumulator)`: an empty program; see `Unit` for `add`, `finish` and the rest.
compiler.unit = unit.new

---`part_type(T)`: the one type of all of a value's scalars, if they have one.
compiler.part_type = parts.type_of

---LuaJIT's `bit` library, on both Luas.
compiler.bit = library.bit

---`log1p` and `expm1`, which Lua's `math` lacks; they work in kernels and in plain Lua.
compiler.intrinsics = library.intrinsics

---The types that `fn` returns for these arguments.
---@param fn Callable
---@param argument_types moonstride.Type[]
---@param options? CompileOptions
---@return ResultTypes
function compiler.infer(fn, argument_types, options)
  return checker.result_types(checker.new():check_root(fn, argument_types, options or {}))
end

return compiler
