-- Calling a type, and putting a value where a type is declared.

local errors = require "moonstride.errors"
local indexing = require "moonstride.compiler.indexing"
local numbers = require "moonstride.numbers"
local tree = require "moonstride.compiler.tree"
local typing = require "moonstride.compiler.typing"
local values = require "moonstride.values"

local construction = {}

---Whether it is a table of any kind, which takes a type from where it is put.
---@param node Expression
---@return boolean
function construction.is_table(node)
  local kind = node.type.kind
  if kind == "static" then return node.capture ~= nil and node.capture.kind == "table" end
  return kind == "table" or kind == "list" or kind == "record"
end

local function describe_key(key)
  return (type(key) == "number" and "element " or "field ") .. errors.describe(key)
end

local function check_keys(scope, at, node, T, parts)
  local wanted = {}
  for _, part in ipairs(parts) do
    wanted[part.name] = true
  end
  if T.length and node.type.kind ~= "record" then
    local length = indexing.length(scope, at, node).value
    if length ~= T.length then
      scope:refuse(at, "expected a list of %d for %s, got one of %d", T.length, tostring(T), length)
    end
  end
  for _, key in ipairs(node.keys or {}) do
    if key == 1 and not T.length then scope:refuse(at, "%s", values.list_refusal(T)) end
    if not wanted[key] then scope:refuse(at, "%s has no %s", tostring(T), describe_key(key)) end
  end
end

local function from_table(scope, at, node, T)
  if node.op == "select" and node.type.kind == "table" then
    return tree.after(node.effects or {}, {
      op = "select",
      type = T,
      condition = node.condition,
      chosen = construction.fit(scope, at, node.chosen, T),
      otherwise = construction.fit(scope, at, node.otherwise, T),
    })
  end
  local parts, made =
    typing.parts_of(T), { op = "make", type = T, parts = {}, foreign = node.op ~= "table" }
  check_keys(scope, at, node, T, parts)
  scope.checker:spend(scope, at, #parts, #parts)
  if node.type.size then node = tree.shared(node) end -- a row of a list is found only once
  for index, part in ipairs(parts) do
    local key, value = part.name, node.entries and node.entries[part.name]
    if not node.entries then
      value = indexing.read(scope, at, node, T.length and tree.integer(key) or tree.static(key))
    end
    if not value or value.op == "static" and value.value == nil then
      scope:refuse(at, "%s of %s is missing", describe_key(key), tostring(T))
    end
    made.parts[index] =
      construction.fit(scope, node.places and node.places[key] or at, value, part.type)
  end
  return tree.after(node.effects or {}, made)
end

local function misfit(T)
  return ("does not fit %s; cast it with ms.%s(...)"):format(T.name, T.name)
end

local FITS = {}

function FITS.bool(scope, at, node)
  if node.type.kind ~= "bool" then scope:expected(at, "a boolean", node) end
  return node
end

function FITS.integer(scope, at, node, T)
  if node.type.kind == "float" then
    local message = "expected an integer for %s, got %s; cast it with ms.%s(...)"
    scope:refuse(at, message, T.name, scope.describe(node), T.name)
  end
  if node.type.kind ~= "integer" then scope:expected(at, "an integer for " .. T.name, node) end
  if not node.type.weak or T.bits == 64 or typing.fits(node, T) then
    return tree.convert(node, T)
  end
  if node.op == "constant" then
    scope:refuse(at, "%s %s", node.hex and "0x" .. node.hex or ("%d"):format(node.value), misfit(T))
  end
  local narrowed = tree.primitive(T, ("(ms_%s)$1"):format(T.name), node)
  return tree.guard(
    narrowed,
    narrowed.template .. " == $1",
    scope:site(at, "a Lua number %s", misfit(T))
  )
end

-- The least magnitude that rounds to infinity.
local FLOAT_LIMITS = { f16 = 65520, bf16 = 2 ^ 128 - 2 ^ 119, f32 = 2 ^ 128 - 2 ^ 103 }

-- A captured number is checked when it is read, so it costs the kernel nothing while it fits.
local function fit_weak(scope, at, node, T)
  local capture, limit = node.op == "captured" and node.capture, FLOAT_LIMITS[T.name]
  local is_small = limit > 2 ^ 63 or typing.within(node, 1 - limit, limit - 1)
  if node.value or node.type.kind == "integer" and is_small then return node end
  if capture and not typing.overflows(capture.value, limit) then
    capture.limit = math.min(capture.limit or limit, limit)
    return node
  end
  local checked = tree.primitive(node.type, "@1", node, tree.constant(typing.FLOAT, limit))
  local site = scope:site(at, "a Lua number %s", misfit(T))
  return tree.guard(checked, "fabs((ms_f64)$1) < $2 || !(fabs((ms_f64)$1) < MS_INFINITY)", site)
end

function FITS.float(scope, at, node, T)
  if not typing.is_real(node.type) then scope:expected(at, "a real number for " .. T.name, node) end
  local limit = node.type.weak and FLOAT_LIMITS[T.name]
  if limit and node.value and typing.overflows(node.value, limit) then
    scope:refuse(at, "%.14g %s", node.value, misfit(T))
  end
  if limit then node = fit_weak(scope, at, node, T) end
  return tree.convert(node, T)
end

function FITS.struct(scope, at, node, T)
  if construction.is_table(node) then return from_table(scope, at, node, T) end
  if node.type.id ~= T.id then scope:expected(at, tostring(T), node) end
  return node
end
FITS.vector = FITS.struct

function FITS.complex(scope, at, node, T)
  return typing.is_number(node.type) and tree.convert(node, T) or FITS.struct(scope, at, node, T)
end

---A value as a declared field or array holds it. What would lose its meaning there is refused.
---@param scope Scope
---@param at ms.Position
---@param node Expression
---@param T moonstride.Type
---@return Expression
function construction.fit(scope, at, node, T)
  return FITS[T.kind](scope, at, node, T)
end

local function cast(scope, at, node, T)
  if node.op == "static" and type(node.value) == "string" and T.kind == "integer" then
    local parsed, value = pcall(numbers.cast, T, node.value)
    if not parsed then scope:refuse(at, "%s", value) end
    return T.bits == 64 and tree.number(T, value) or tree.constant(T, value)
  end
  if not typing.is_real(node.type) and node.type.kind ~= "bool" then
    scope:expected(at, "a real number or a boolean for " .. T.name, node)
  end
  return tree.convert(node, T)
end

local function call_real(scope, at, T, arguments)
  if #arguments > 1 then scope:refuse(at, "expected one value to cast, got %d", #arguments) end
  return cast(scope, at, arguments[1], T)
end

local function call_complex(scope, at, T, arguments)
  local re, im = arguments[1], arguments[2]
  if #arguments > 2 then scope:refuse(at, "expected re and im, got %d values", #arguments) end
  if not im then return construction.fit(scope, at, re, T) end
  local parts = { cast(scope, at, re, T.element), cast(scope, at, im, T.element) }
  return { op = "make", type = T, parts = parts }
end

-- One argument is the whole value, unless the type has one part and only that can take it.
local function is_whole(scope, at, T, parts, node)
  if not construction.is_table(node) then
    return node.type.id == T.id or #parts > 1 and typing.is_composite(node.type)
  end
  return #parts > 1
    or errors.succeeds(from_table, scope, at, node, T)
    or not errors.succeeds(construction.fit, scope, at, node, parts[1].type)
end

local function call_composite(scope, at, T, arguments)
  local parts = typing.parts_of(T)
  if #arguments == 1 and is_whole(scope, at, T, parts, arguments[1]) then
    return tree.primitive(T, "@1", construction.fit(scope, at, arguments[1], T))
  end
  if #arguments ~= #parts then
    local message = "expected %d values, one table or nothing for %s, got %d"
    scope:refuse(at, message, #parts, tostring(T), #arguments)
  end
  local made = { op = "make", type = T, parts = {} }
  for index, part in ipairs(parts) do
    local place = at.kind == "call" and at.arguments[index] or at
    made.parts[index] = construction.fit(scope, place, arguments[index], part.type)
  end
  return made
end

local CALLS = {
  bool = call_real,
  integer = call_real,
  float = call_real,
  complex = call_complex,
  vector = call_composite,
  struct = call_composite,
}

---@param scope Scope
---@param at ms.Node
---@param T moonstride.Type
---@param arguments Expression[]
---@return Expression
function construction.call(scope, at, T, arguments)
  if #arguments == 0 then return { op = "make", type = T, parts = {} } end
  return CALLS[T.kind](scope, at, T, arguments)
end

return construction
