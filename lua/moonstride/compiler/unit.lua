-- One program's functions, types, captures and fault sites, and the source text that they make.

local array = require "moonstride.array"
local c_text = require "moonstride.compiler.c_text"
local c_types = require "moonstride.compiler.c_types"
local checker = require "moonstride.compiler.checker"
local cost = require "moonstride.compiler.cost"
local emitter = require "moonstride.compiler.emitter"
local layout = require "moonstride.compiler.layout"
local parts = require "moonstride.compiler.parts"
local reader = require "moonstride.compiler.reader"
local typing = require "moonstride.compiler.typing"

local unit = {}

local MAX_ARRAYS = 32
local MOST_WORDS = 64 -- that stay in registers

---@class Unit
---@field checker Checker
---@field types Declarations
---@field emitted table<Instance, table>
---@field functions string[] callees before their callers
---@field function_name fun(text: string): string
---@field member_name fun(text: string): string
---@field members table<Capture, string>
---@field values Capture[]
---@field values_size integer
---@field arrays Capture[]
---@field widens_bytes? boolean see `register_name`
---@field wordy? moonstride.Type see `in_words`
---@field built table<integer, boolean> by id, the types that are made from parts
---@field altered table<integer, boolean> and those whose parts are assigned
---@field copied table<integer, boolean> and those that are compared, or give a struct or a vector
---@field roots Instance[] the functions added
---@field cost integer of all the functions added
---@field rounds boolean whether any of them may round a float
---@field compares boolean whether any of them compares numbers
---@field faults string[]
---@field fault_numbers table<string, integer>
---@field operator? {values_size: integer, array_count: integer, is_exact: boolean,
---compares: boolean, builds: boolean}
local Unit = {}
Unit.__index = Unit

local function is_byte(T)
  return T.kind == "integer" and T.bits == 8
end

---@param accumulator? moonstride.Type of a scan or a reduction
---@return Unit
function unit.new(accumulator)
  return setmetatable({
    widens_bytes = accumulator and is_byte(accumulator),
    built = {},
    altered = {},
    copied = {},
    roots = {},
    checker = checker.new(),
    types = c_types.new(),
    emitted = {},
    functions = {},
    function_name = c_text.namer("fn"),
    member_name = c_text.namer(),
    members = {},
    values = {},
    values_size = 0,
    arrays = {},
    cost = 0,
    rounds = false,
    compares = false,
    faults = {},
    fault_numbers = {},
  }, Unit)
end

local function add_instance(self, instance)
  local emitted, results = self:emit(instance), checker.result_types(instance)
  table.insert(self.roots, instance)
  self.cost = self.cost + cost.of(instance)
  return { name = emitted.name, results = results, result_type = emitted.result_type }
end

---Compiles a function for these argument types. The first added is the operator.
---@param fn Callable
---@param argument_types moonstride.Type[]
---@param options? CompileOptions
---@return CompiledFunction
function Unit:add(fn, argument_types, options)
  local compiled = add_instance(self, self.checker:check_root(fn, argument_types, options or {}))
  local results = compiled.results
  -- An operator's result of another type is converted to the accumulator's, which may round it.
  local converted = results[1] and argument_types[1] and results[1].id ~= argument_types[1].id
  self.operator = self.operator or {
    values_size = self.values_size,
    array_count = #self.arrays,
    is_exact = not self.rounds and not converted,
    compares = self.compares,
    builds = results[1] and self.built[results[1].id],
  }
  return compiled
end

-- Gives an empty unit the same captures, and these functions.
local function follow(self, other, instances)
  for _, name in ipairs { "checker", "members", "values", "values_size", "arrays", "operator" } do
    other[name] = self[name]
  end
  local functions = {}
  for position, instance in ipairs(instances) do
    functions[position] = add_instance(other, instance)
  end
  return other, functions
end

---If all the functions added go part by part, a unit with the same captures that has what they do
---to one part, and those functions in order.
---@param T moonstride.Type the operator's, which says how many parts there are
---@return Unit?, CompiledFunction[]?
function Unit:by_parts(T)
  local count, instances = parts.count(T) or 0, {}
  if count < 2 then return nil end
  for position, root in ipairs(self.roots) do
    instances[position] = parts.instance(root, count)
    if not instances[position] then return nil end
  end
  return follow(self, unit.new(parts.type_of(T)), instances)
end

---If the operator only moves values of many narrow parts whole, a unit of the same functions, under
---the same names, in which a GPU can keep those in words. See kernels/prelude_words.h.
---@param T moonstride.Type the operator's
---@return Unit?
function Unit:in_words(T)
  local words = math.ceil(T.size / 4)
  local fewest_scalars = T.size == 2 and 2 or words + 2
  local spares_registers = words <= MOST_WORDS and c_types.scalar_count(T) >= fewest_scalars
  if not spares_registers or self.operator.builds or self.altered[T.id] then return nil end
  -- A long vector lies in memory, and NVRTC takes minutes over many copies from words to there.
  if c_types.is_long(T) and (self.copied[T.id] or self.built[T.id]) then return nil end
  local other = unit.new()
  other.wordy = T
  return (follow(self, other, self.roots))
end

---@param T KernelType
---@return boolean
function Unit:is_in_words(T)
  return self.wordy ~= nil and self.wordy.id == T.id
end

---The C type of a value that passes between a kernel and the functions.
---@param T KernelType
---@return string
function Unit:passed_name(T)
  local name = self.types:name(T)
  return self:is_in_words(T) and ("MS_WORDS(%s)"):format(name) or name
end

---@param T moonstride.Type
---@return string
function Unit:type_name(T)
  return self.types:name(T)
end

---The C type of a parameter, a local or a result. A GPU keeps a byte in a word, and would clear or
---fill the rest of it before each comparison, unless the byte is declared as that word.
---@param T KernelType
---@return string
function Unit:register_name(T)
  return self.widens_bytes and is_byte(T) and "ms_i32" or self:passed_name(T)
end

---A C expression as another type, by the rules of a cast.
---@param text string
---@param from moonstride.Type
---@param to moonstride.Type
---@return string
function Unit.convert(_, text, from, to)
  if from.id == to.id then return text end
  local composite = typing.is_composite(from) or typing.is_composite(to)
  if composite or from.kind == "complex" and to.kind ~= "complex" then
    error(("cannot convert %s to %s"):format(tostring(from), tostring(to)), 0)
  end
  return c_text.bracket(c_text.convert(text, from, to))
end

---The name of `bool f(T, T)`.
---@param T moonstride.Type
---@return string
function Unit:equality(T)
  return self.types:equality(T)
end

---@param instance Instance
---@return {name: string, result_type: string, faults: boolean}
function Unit:emit(instance)
  if not self.emitted[instance] then
    local capture = instance.capture
    local name = self.function_name(capture.definition.node.name or capture.name)
    self.emitted[instance] = emitter.emit(self, instance, name)
    table.insert(self.functions, self.emitted[instance].text)
  end
  return self.emitted[instance]
end

---@param site FaultSite
---@return integer
function Unit:fault_number(site)
  local message = site.scope:format(site.at, site.message)
  if not self.fault_numbers[message] then
    table.insert(self.faults, message)
    self.fault_numbers[message] = #self.faults
  end
  return self.fault_numbers[message]
end

---@param capture Capture
---@return string
function Unit:value_member(capture)
  if not self.members[capture] then
    self.members[capture] = self.member_name(capture.name)
    self.values_size = self.values_size + layout.size(capture.type)
    table.insert(self.values, capture)
    if self.values_size > layout.MAX_BYTES then
      local message = "captured values are over the limit of %d bytes; make '%s' an ms.array"
      error(message:format(layout.MAX_BYTES, capture.name), 0)
    end
  end
  return "context->values->" .. self.members[capture]
end

---@param capture Capture
---@return string
function Unit:array_member(capture)
  if not self.members[capture] then
    self.members[capture] = self.member_name(capture.name)
    table.insert(self.arrays, capture)
    if #self.arrays > MAX_ARRAYS then
      error(("too many arrays are captured (the limit is %d)"):format(MAX_ARRAYS), 0)
    end
  end
  return "context->arrays->" .. self.members[capture]
end

local function struct_text(name, members)
  if #members == 0 then members = { "  ms_u8 unused;" } end
  return ("struct %s {\n%s\n};\n"):format(name, table.concat(members, "\n"))
end

local function values_text(self)
  local members = {}
  for index, capture in ipairs(self.values) do
    local T, name =
      capture.type, --[[@as KernelType]]
      self.members[capture]
    local padding = layout.size(T) - T.size
    members[index] = T.kind == "list" and ("  ms_u64 %s[%d];"):format(name, T.size / 8)
      or ("  %s %s;"):format(self.types:name(T), name)
    if padding > 0 then
      members[index] = ("%s\n  ms_u8 padding%d[%d];"):format(members[index], index, padding)
    end
  end
  return struct_text("ms_values", members)
end

local function arrays_text(self)
  local members = {}
  for index, capture in ipairs(self.arrays) do
    local rank = array.rank_of(capture.value)
    local extents = rank > 0 and (" ms_i64 shape[%d], strides[%d];"):format(rank, rank) or ""
    members[index] = ("  struct { char *data;%s } %s;"):format(extents, self.members[capture])
  end
  return struct_text("ms_arrays", members)
end

---@param glue? string C that follows the functions
---@return CompiledUnit
function Unit:finish(glue)
  local structs = values_text(self) .. "\n" .. arrays_text(self)
  local sections =
    { table.concat(self.types.lines, "\n"), structs, table.concat(self.functions, "\n"), glue }
  local written, operator = 0, self.operator or { values_size = 0, array_count = 0 }
  for index, capture in ipairs(self.arrays) do
    if capture.written then written = written + math.floor(2 ^ (index - 1)) end
  end
  return {
    source = table.concat(sections, "\n"),
    faults = self.faults,
    values_size = self.values_size,
    array_count = #self.arrays,
    written_arrays = written,
    operator_values_size = operator.values_size,
    operator_array_count = operator.array_count,
    operator_is_exact = operator.is_exact,
    operator_compares = operator.compares,
    in_words = self.wordy ~= nil,
    cost = self.cost,
    read = reader.make(self.checker.captures, self.values, self.arrays),
  }
end

return unit
