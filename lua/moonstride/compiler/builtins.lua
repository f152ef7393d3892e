-- `math`, `bit`, `assert` and `error`. Each is known by its value, so any name for it will do.

local arithmetic = require "moonstride.compiler.arithmetic"
local library = require "moonstride.compiler.library"
local tree = require "moonstride.compiler.tree"
local types = require "moonstride.types"
local typing = require "moonstride.compiler.typing"

local convert, primitive = tree.convert, tree.primitive

---One call of a builtin.
---@class BuiltinCall
---@field scope Scope
---@field at ms.Node
---@field name string as messages show it
---@field short string without its library
---@field arguments Expression[]
---@field taken integer how many of them it has used

local function real(call, index)
  local node = call.arguments[index]
  if not node then
    call.scope:refuse(call.at, "expected argument %d of %s, got none", index, call.name)
  end
  call.taken = math.max(call.taken, index)
  return arithmetic.real(call.scope, call.at, node, call.name)
end

local function integer(call, index)
  return arithmetic.integer(call.scope, call.at, real(call, index), call.name)
end

local function integer_type(node)
  return typing.arithmetic(node.type, typing.INTEGER)
end

local function library_name(name, T)
  return T.bits == 32 and name .. "f" or name
end

local function float(call)
  local x = real(call, 1)
  return convert(x, typing.floating(x.type, x.type))
end

local function floats(call, second)
  local x, y = real(call, 1), second or real(call, 2)
  local T = typing.floating(x.type, y.type)
  return T, convert(x, T), convert(y, T)
end

local MATH = {}

for _, name in ipairs {
  "acos",
  "asin",
  "cos",
  "cosh",
  "exp",
  "expm1",
  "log10",
  "log1p",
  "sin",
  "sinh",
  "sqrt",
  "tan",
  "tanh",
} do
  MATH[name] = function(call)
    local x = float(call)
    return call.scope:count_routine(primitive(x.type, library_name(name, x.type) .. "(@1)", x))
  end
end

function MATH.atan(call)
  local T, y, x = floats(call, not call.arguments[2] and tree.integer(1) or nil)
  return call.scope:count_routine(primitive(T, library_name("atan2", T) .. "(@1, @2)", y, x))
end
MATH.atan2 = MATH.atan

function MATH.log(call)
  if not call.arguments[2] then
    local x = float(call)
    return call.scope:count_routine(primitive(x.type, library_name("log", x.type) .. "(@1)", x))
  end
  local T, x, base = floats(call)
  return call.scope:count_routine(primitive(T, ("ms_logarithm_%s(@1, @2)"):format(T.name), x, base))
end

function MATH.pow(call)
  return arithmetic.binary(call.scope, call.at, "^", real(call, 1), real(call, 2))
end

local function scaling(factor)
  return function(call)
    return arithmetic.binary(
      call.scope,
      call.at,
      "*",
      float(call),
      tree.constant(typing.FLOAT, factor)
    )
  end
end
MATH.deg, MATH.rad = scaling(180 / math.pi), scaling(math.pi / 180)

function MATH.abs(call)
  local x = real(call, 1)
  if x.type.kind == "float" then
    return primitive(x.type, x.type.size == 4 and "ms_abs_f32(@1)" or "ms_abs_f64(@1)", x)
  end
  x = convert(x, integer_type(x))
  if not x.type.signed then return x end
  local node, low, high = primitive(x.type, "ms_abs_i64(@1)", x), typing.range(x)
  return low and tree.bound(node, 0, math.max(-low, high)) or node
end

local function rounded(call, x, rounding)
  local T = x.type.weak and typing.INTEGER or types.i64
  local node = primitive(T, ("(ms_i64)%s(@1)"):format(library_name(rounding, x.type)), x)
  local site = call.scope:site(call.at, "the result of %s does not fit i64", call.name)
  return tree.guard(node, "ms_fits_i64(@1)", site)
end

function MATH.floor(call)
  local x = real(call, 1)
  if x.type.kind == "integer" then return convert(x, integer_type(x)) end
  if x.op == "constant" and math.abs(x.value) < typing.EXACT then
    local T = x.type.weak and typing.INTEGER or types.i64
    return tree.after({ x }, tree.constant(T, library.math[call.short](x.value)))
  end
  return rounded(call, x, call.short)
end
MATH.ceil = MATH.floor

function MATH.fmod(call)
  local x, y = real(call, 1), real(call, 2)
  local T = typing.arithmetic(x.type, y.type)
  local template = T.kind == "float" and library_name("fmod", T) .. "(@1, @2)"
    or T.signed and "ms_fmod_i64(@1, @2)"
    or "$1 % $2"
  local node = call.scope:count_routine(primitive(T, template, convert(x, T), convert(y, T)))
  if T.kind == "float" then return node end
  return arithmetic.nonzero_divisor(call.scope, call.at, node)
end

function MATH.modf(call)
  local x = tree.shared(real(call, 1))
  if x.type.kind == "integer" then return x, tree.after({ x }, tree.constant(typing.FLOAT, 0.0)) end
  local whole = rounded(call, x, "trunc")
  whole.when_unused = x -- the fraction of any float can be had
  return whole, primitive(x.type, ("ms_fraction_%s(@1)"):format(x.type.name), x)
end

function MATH.frexp(call)
  local x = tree.shared(float(call))
  return primitive(x.type, ("ms_mantissa_%s(@1)"):format(x.type.name), x),
    primitive(types.i64, ("ms_exponent_%s(@1)"):format(x.type.name), x)
end

function MATH.ldexp(call)
  local x, exponent = float(call), convert(integer(call, 2), types.i32)
  return primitive(x.type, ("ms_scale_%s(@1, @2)"):format(x.type.name), x, exponent)
end

local function is_typed_signed(node)
  return node.type.signed and not node.type.weak
end

-- No type holds both a u64 and a signed integer, but u64 holds the greater and i64 the lesser.
local function extreme_across_signs(name, left, right)
  local signed = is_typed_signed(left) and "$1" or "$2"
  local unsigned = signed == "$1" and "$2" or "$1"
  local T = name == "max" and types.u64 or types.i64
  local template = ("(%s < 0 ? (ms_%s)%s : (ms_%s)ms_%s_u64((ms_u64)$1, (ms_u64)$2))"):format(
    signed, T.name, name == "max" and unsigned or signed, T.name, name)
  return primitive(T, template, left, right)
end

local function extreme(name, left, right)
  local has_u64 = left.type.id == types.u64.id or right.type.id == types.u64.id
  if has_u64 and (is_typed_signed(left) or is_typed_signed(right)) then
    return extreme_across_signs(name, left, right)
  end
  local joined = typing.join(left, right) --[[@as Typed]]
  local T, pick = joined.type, math[name]
  left, right = convert(left, T), convert(right, T)
  if T.kind == "integer" and left.value and right.value then
    return tree.after({ left, right }, tree.constant(T, pick(left.value, right.value)))
  end
  local ordering = T.kind == "integer" and typing.ordering(T, left, right) or T
  local template = ("ms_%s_%s(@1, @2)"):format(name, ordering.name)
  local held = T.bits < 32 and "i32" or T.name -- as C would promote it
  if ordering.name ~= held then template = ("(ms_%s)%s"):format(held, template) end
  local node = primitive(T, template, left, right)
  node.chooses = true
  if not joined.low then return node end
  local left_low, left_high = typing.range(left)
  local right_low, right_high = typing.range(right)
  return tree.bound(node, pick(left_low, right_low), pick(left_high, right_high))
end

function MATH.min(call)
  local result = real(call, 1)
  for index = 2, #call.arguments do
    result = extreme(call.short, result, real(call, index))
  end
  return result
end
MATH.max = MATH.min

function MATH.tointeger(call)
  return integer(call, 1)
end

function MATH.type(call)
  local x = real(call, 1)
  local node = tree.static(x.type.kind)
  node.number_kind = true
  return tree.after({ x }, node)
end

function MATH.ult(call)
  local x, y = convert(integer(call, 1), types.u64), convert(integer(call, 2), types.u64)
  return primitive(types.bool, "$1 < $2", x, y)
end

function MATH.random(call)
  call.scope:refuse(
    call.at,
    "%s is not available in a kernel; pass in an ms.random array",
    call.name
  )
end

local function word(call, index)
  local x = real(call, index)
  if x.type.kind == "integer" then return convert(x, types.u32) end
  return primitive(types.u32, "ms_bit_from_f64(@1)", x)
end

-- Each gives 32 bits; `count` is how many arguments it takes, or nil for any number.
local BIT = {
  tobit = { count = 1, template = "@1" },
  bnot = { count = 1, template = "~$1" },
  bswap = { count = 1, template = "ms_bit_bswap(@1)" },
  band = { template = "$1 & $2" },
  bor = { template = "$1 | $2" },
  bxor = { template = "$1 ^ $2" },
  lshift = { count = 2, template = "$1 << ($2 & 31U)" },
  rshift = { count = 2, template = "$1 >> ($2 & 31U)" },
  arshift = { count = 2, template = "(ms_u32)((ms_i32)$1 >> ($2 & 31U))" },
  rol = { count = 2, template = "ms_bit_rol(@1, @2)" },
  ror = { count = 2, template = "ms_bit_rol(@1, 0 - $2)" },
}

local function bit_operation(call)
  local operation, result = BIT[call.short], word(call, 1)
  local weak = call.arguments[1].type.weak
  if operation.count == 1 then result = primitive(types.u32, operation.template, result) end
  for index = 2, operation.count or #call.arguments do
    result = primitive(types.u32, operation.template, result, word(call, index))
    weak = weak and call.arguments[index].type.weak
  end
  return convert(convert(result, types.i32), weak and typing.INTEGER or types.i64)
end

local function failure(call, message, default)
  if message and not (message.op == "static" and type(message.value) == "string") then
    call.scope:expected(call.at, "a string as the message of " .. call.name, message)
  end
  return call.scope:site(call.at, "%s", message and message.value or default)
end

local function check(condition, site)
  local node = tree.guard(primitive(types.bool, "true", condition), "@1", site)
  node.never_returns = condition.value == false
  return node
end

local BASE = {}

function BASE.assert(call)
  local condition = call.arguments[1] or tree.static(nil)
  if condition.type.kind ~= "bool" then
    call.scope:expected(
      call.at,
      "a boolean to assert (in Lua every number is true, 0 too)",
      condition
    )
  end
  return check(condition, failure(call, call.arguments[2], "assertion failed"))
end

function BASE.error(call)
  return check(tree.boolean(false), failure(call, call.arguments[1], "error"))
end

local KNOWN = {}

local function register(prefix, functions, name, handler)
  local fn = functions[name]
  if fn then KNOWN[fn] = { name = prefix .. name, short = name, handler = handler } end
end

for name, handler in pairs(MATH) do
  register("math.", library.math, name, handler)
  register("", library.intrinsics, name, handler)
end
for name in pairs(BIT) do
  register("bit.", library.bit, name, bit_operation)
end
for name, handler in pairs(BASE) do
  register("", { assert = assert, error = error }, name, handler)
end

local builtins = {}

---@param fn any
---@return boolean
function builtins.has(fn)
  return KNOWN[fn] ~= nil
end

---@param scope Scope
---@param at ms.Node
---@param fn function
---@param arguments Expression[]
---@return Expression[] results
function builtins.call(scope, at, fn, arguments)
  local known = KNOWN[fn]
  local call = { scope = scope, at = at, arguments = arguments, taken = 1 }
  call.name, call.short = known.name, known.short
  local results, ignored = { known.handler(call) }, {}
  for index = call.taken + 1, #arguments do
    ignored[#ignored + 1] = arguments[index]
  end
  -- Lua evaluates even the arguments that a function ignores.
  results[1] = tree.before(results[1], ignored)
  return results
end

return builtins
