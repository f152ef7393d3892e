-- Functions that go part by part: each scalar of the result comes from the scalars at the same
-- place in the arguments, and all in the same way. A scan of such values is a scan of scalars.

local tracing = require "moonstride.compiler.tracing"
local tree = require "moonstride.compiler.tree"

local parts = {}

if jit then jit.off(true, true) end -- see moonstride/arguments.lua

-- Longer functions gain nothing, and emitting them would recurse too deep.
local MOST_OPERATIONS = 400

---The one type of all of a value's scalars, if they have one. A complex number counts as one.
---@param T moonstride.Type
---@return moonstride.Type?
function parts.type_of(T)
  if T.kind == "vector" then return parts.type_of(T.element) end
  local found = not T.fields and T or nil
  for _, field in ipairs(T.fields or {}) do
    local own = parts.type_of(field.type)
    if not own or found and own.id ~= found.id then return nil end
    found = own
  end
  return found
end

---How many scalars of one type it has, or nil.
---@param T moonstride.Type
---@return integer?
function parts.count(T)
  local part = parts.type_of(T)
  return part and math.floor(T.size / part.size)
end

local function common_formula(instance)
  local scalars = tracing.scalars(instance)
  if not scalars then return nil end
  for place, scalar in ipairs(scalars) do
    if scalar.formula ~= scalars[1].formula or (scalar.place or place) ~= place then return nil end
  end
  return scalars[1].formula
end

-- A node like the formula's, of these operands.
local function rebuilt(node, operands)
  local copy = tree.with_effects(node, nil)
  if node.op == "convert" then
    copy.operand = operands[1]
  elseif node.op == "select" then
    copy.condition, copy.chosen, copy.otherwise = operands[1], operands[2], operands[3]
  else
    copy[node.op == "make" and "parts" or "operands"] = operands
  end
  return copy
end

-- Each operation gets a local, since formulas share their operands.
local function expression_of(formula, instance, made)
  if made[formula] then return made[formula] end
  local node, operands = formula.node, {}
  if node.op == "constant" then return rebuilt(node, operands) end
  for position, operand in ipairs(formula.operands) do
    operands[position] = expression_of(operand, instance, made)
  end
  local variable = instance.parameters[node.position]
  if not variable then
    variable = { name = "step", type = node.type }
    local declaration = { op = "declare", variable = variable, value = rebuilt(node, operands) }
    table.insert(instance.body, declaration)
    instance.bulk = instance.bulk + (node.bulk or 0)
  end
  made[formula] = { op = "variable", type = node.type, variable = variable }
  return made[formula]
end

local function scalar_parameters(whole, count)
  local parameters = {}
  for position, parameter in ipairs(whole.parameters) do
    local T = parts.type_of(parameter.type)
    if parameter.type ~= T and parts.count(parameter.type) ~= count then return nil end
    parameters[position] = { name = parameter.name, type = T }
  end
  return parameters
end

---The function of scalars that makes each part of the result, or nil if there is none. An argument
---that is one scalar goes to every part.
---@param whole Instance a root with one result
---@param count integer the parts that its result and its other arguments must have
---@return Instance?
function parts.instance(whole, count)
  local parameters, result = scalar_parameters(whole, count), whole.results[1].type
  local formula = parameters and parts.count(result) == count and common_formula(whole)
  if not formula or formula.size > MOST_OPERATIONS then return nil end
  local instance = {
    capture = whole.capture,
    arguments = whole.arguments,
    parameters = parameters,
    results = { { type = parts.type_of(result) } },
    body = {},
    weight = math.floor(formula.size),
    bulk = 0,
  }
  local value = expression_of(formula, instance, {})
  table.insert(instance.body, { op = "return", values = { value } })
  return instance
end

return parts
