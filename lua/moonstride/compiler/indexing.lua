-- `object[key]` and `#object`: for values, captured tables and captured arrays.

local arithmetic = require "moonstride.compiler.arithmetic"
local captures = require "moonstride.compiler.captures"
local constants = require "moonstride.compiler.constants"
local errors = require "moonstride.errors"
local layout = require "moonstride.compiler.layout"
local tree = require "moonstride.compiler.tree"
local types = require "moonstride.types"
local typing = require "moonstride.compiler.typing"

local indexing = {}

local MAX_ELEMENTS = 2 ^ 48

local function name_of(key)
  return key.op == "static" and type(key.value) == "string" and key.value or nil
end

-- Whether the index is sure to reach its bounds once its loops have begun.
local function always_sweeps(scope, index)
  for _, loop in ipairs(index.sweeps or {}) do
    if loop.conditional ~= scope.conditional then return false end
  end
  return index.sweeps ~= nil
end

local function refuse_outside(scope, at, index, length, bounds)
  if index.hex then scope:refuse(at, "index 0x%s is out of range%s", index.hex, bounds) end
  if not always_sweeps(scope, index) or typing.within(index, 1, length) then return end
  local worst = index.low < 1 and index.low or index.high
  local message = #index.sweeps == 0 and "index %d is out of range%s"
    or "the loop takes this index to %d, out of range%s"
  scope:refuse(at, message, worst, bounds)
end

-- The checked position, from 0, of `key` among `length` things.
local function position(scope, at, key, length)
  local index = arithmetic.integer(scope, at, key, "an index")
  local bounds = length.value and (" 1 to %d"):format(length.value) or ": indices start at 1"
  refuse_outside(scope, at, index, length.value or math.huge, bounds)
  index = tree.convert(index, types.i64)
  if length.value and typing.within(index, 1, length.value) then
    if index.op == "constant" then return tree.after({ index }, tree.integer(index.value - 1)) end
    local counted = tree.primitive(types.i64, "$1 - 1", index)
    counted.counts_from_zero = true
    return counted
  end
  local site = scope:site(at, "index out of range%s", length.value and bounds or " of the array")
  local node = tree.primitive(types.i64, "$1 - 1", index, length)
  return tree.guard(node, "(ms_u64)$1 - 1 < (ms_u64)$2", site)
end

local function extent(T, member, axis)
  local node =
    { op = "extent", type = types.i64, capture = T.capture, member = member, axis = axis }
  return member == "shape" and tree.bound(node, 0, MAX_ELEMENTS) or node
end

-- The thing of type `T` that lies `count` times `size` bytes past `object`.
local function step(T, object, count, size)
  local address = tree.primitive(T, "$1 + $2 * $3", object, count, size)
  if not typing.is_element(T) then return address end
  address.type = object.type
  return { op = "load", type = T, address = address }
end

local function no_field(scope, at, object, key)
  if not name_of(key) then scope:expected(at, "a field's name", key) end
  scope:refuse(at, "%s has no field %s", scope.describe(object), errors.describe(key.value))
end

local INDEXERS = {}

function INDEXERS.vector(scope, at, object, key)
  local T = object.type
  -- Under a condition, a captured number that is out of range may never be used.
  local now = constants.peek(key)
  if scope.conditional == 0 or now and now >= 1 and now <= T.length then
    key = constants.pin(key)
  end
  local index = position(scope, at, key, tree.integer(T.length))
  if index.op ~= "constant" then scope.picks = scope.picks + 1 end
  return { op = "part", type = T.element, object = object, index = index }
end

function INDEXERS.struct(scope, at, object, key)
  for index, field in ipairs(object.type.fields) do
    if field.name == name_of(key) then
      return { op = "part", type = field.type, object = object, field = index }
    end
  end
  return no_field(scope, at, object, key)
end

function INDEXERS.complex(scope, at, object, key)
  local name = name_of(key)
  if name ~= "re" and name ~= "im" then no_field(scope, at, object, key) end
  return tree.primitive(object.type.element, "$1." .. name, object)
end

local function array_property(scope, at, object, key)
  local T = object.type
  if key.value == "type" then return tree.static(T.element) end
  local shape = { op = "table", type = typing.TABLE, entries = {}, keys = {} }
  local size = tree.constant(types.i64, 1)
  for index = 1, T.rank - T.axis + 1 do
    shape.keys[index], shape.entries[index] = index, extent(T, "shape", T.axis + index - 1)
    size = arithmetic.binary(scope, at, "*", size, shape.entries[index])
  end
  local property = ({ shape = shape, size = size })[key.value]
  if not property then
    scope:refuse(
      at,
      "in a kernel an array has shape, size and type, but no %s",
      errors.describe(key.value)
    )
  end
  return tree.after({ object }, property)
end

function INDEXERS.array(scope, at, object, key)
  local T = object.type
  if name_of(key) then return array_property(scope, at, object, key) end
  if T.rank == 0 then scope:refuse(at, "an array of rank 0 cannot be indexed") end
  local index = position(scope, at, key, extent(T, "shape", T.axis))
  local inner = T.axis == T.rank and T.element or captures.array_type(T.capture, T.axis + 1)
  return step(inner, object, index, extent(T, "strides", T.axis))
end

function INDEXERS.list(scope, at, object, key)
  local T = object.type
  local index = position(scope, at, key, tree.integer(T.length))
  return step(T.element, object, index, tree.integer(layout.size(T.element)))
end

function INDEXERS.record(scope, at, object, key)
  local T, name = object.type, name_of(key)
  if not T.parts[name] then no_field(scope, at, object, key) end
  return step(T.parts[name], object, tree.integer(T.offsets[name]), tree.integer(1))
end

function INDEXERS.table(scope, at, object, key)
  key = constants.pin(key)
  local entry = object.entries and object.entries[key.value]
  if not entry then
    scope:refuse(at, "expected one of this table's %d keys, as a constant", #(object.keys or {}))
  end
  local earlier, later, passed = {}, {}, false
  for _, name in ipairs(object.keys) do
    if name ~= key.value then table.insert(passed and later or earlier, object.entries[name]) end
    passed = passed or name == key.value
  end
  later[#later + 1] = key.effects and key
  return tree.after(object.effects or {}, tree.after(earlier, tree.before(entry, later)))
end

local function captured_field(scope, at, capture, key)
  local name = type(key) == "string" and key or ("%s[%s]"):format(capture.name, tostring(key))
  local set = scope.checker.captures
  local found, field = pcall(set.follow, set, capture, "field", key, name)
  if not found then scope:refuse(at, "reading %s failed: %s", name, tostring(field)) end
  return field
end

local function constant_element(scope, at, object, key)
  local index = arithmetic.integer(scope, at, key, "an index")
  local element = captured_field(scope, at, object.capture, index.value or 0)
  if (index.value or 0) < 1 or element.kind == "nil" then
    scope:refuse(at, "index %s is out of range 1 to %d", index.value or index.hex, #object.value)
  end
  return tree.after({ key }, captures.expression(element))
end

---A captured list as something that exists at run time; anything else as it is.
---@param node Expression
---@return Expression
---@return string? problem why a captured table cannot be
function indexing.as_list(node)
  local capture = node.op == "static" and node.capture
  if not capture or capture.kind ~= "table" then return node end
  local problem
  if not capture.type then
    capture.type, problem = layout.of(capture.value)
  end
  return capture.type and { op = "base", type = capture.type, capture = capture } or node, problem
end

local function captured_element(scope, at, object, key)
  local capture = object.capture
  if key.op == "constant" and key.type.kind ~= "bool" then
    return constant_element(scope, at, object, key)
  end
  arithmetic.real(scope, at, key, "an index")
  local list, problem = indexing.as_list(object)
  if list.op == "base" then return INDEXERS.list(scope, at, list, key) end
  key = constants.pin(key)
  if key.op ~= "constant" then
    scope:refuse(at, "cannot index %s at run time: %s", errors.describe(capture.name), problem)
  end
  return constant_element(scope, at, object, key)
end

function INDEXERS.static(scope, at, object, key)
  local capture = object.capture
  if not (capture and (capture.kind == "table" or capture.kind == "type")) then
    scope:refuse(at, "cannot index %s", scope.describe(object))
  end
  if name_of(key) then return captures.expression(captured_field(scope, at, capture, key.value)) end
  if capture.kind == "type" then no_field(scope, at, object, key) end
  return captured_element(scope, at, object, key)
end

---A part as it is stored, which can be read with `tree.read` or assigned.
---@param scope Scope
---@param at ms.Position
---@param object Expression
---@param key Expression
---@return Expression
function indexing.place(scope, at, object, key)
  local indexer = INDEXERS[object.type.kind]
  if not indexer then scope:refuse(at, "cannot index %s", scope.describe(object)) end
  return indexer(scope, at, object, key)
end

---@param scope Scope
---@param at ms.Position
---@param object Expression
---@param key Expression
---@return Expression
function indexing.read(scope, at, object, key)
  local node = indexing.place(scope, at, object, key)
  return (node.op == "part" or node.op == "load") and tree.read(node) or node
end

---@param scope Scope
---@param at ms.Position
---@param object Expression
---@return Expression
function indexing.length(scope, at, object)
  local T, capture = object.type, object.op == "static" and object.capture
  if capture and capture.kind == "table" then
    capture.length = #capture.value
    return tree.integer(capture.length)
  end
  if T.kind == "array" and T.rank > 0 then
    return tree.after({ object }, extent(T, "shape", T.axis))
  end
  local length = T.length or object.entries and #object.entries
  if not length then scope:expected(at, "a vector, a list or an array for '#'", object) end
  return tree.after({ object }, tree.integer(length))
end

return indexing
