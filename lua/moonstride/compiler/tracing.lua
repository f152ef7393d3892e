-- Runs a typed function on symbols, with its loops unrolled and its calls and branches flattened,
-- to find what each scalar of its result is made from. It gives up on a function that combines
-- scalars from different places in its arguments, or that could fault or read memory.

local tree = require "moonstride.compiler.tree"
local types = require "moonstride.types"
local typing = require "moonstride.compiler.typing"

local tracing = {}

if jit then jit.off(true, true) end -- see moonstride/arguments.lua

local MOST_STEPS = 100000
local GIVING_UP = {}

---How a scalar is worked out, wherever its operands come from. Equal formulas are one table.
---@class Formula
---@field id integer
---@field node Expression whose own operands are to be ignored
---@field operands Formula[]
---@field size number of operations, with shared ones counted each time

---A scalar: a formula, applied to the scalars at one `place` in the arguments, if it needs any.
---@alias Symbol {formula: Formula, place: integer?}

---A symbol, or a list for a struct or a vector.
---@alias Traced Symbol|table[]

---@class Trace
---@field formulas table<string, Formula>
---@field count integer of those
---@field steps integer

---One call.
---@class Frame
---@field trace Trace
---@field known table<Local|Expression, any> locals, and shared expressions
---@field path? Symbol the condition for reaching the current statement
---@field results? Traced[]
---@field returned? Symbol the condition for `results` being final

local function insist(condition)
  if not condition then error(GIVING_UP, 0) end
  return condition
end

local function fill(T, make)
  if not typing.is_composite(T) then return make(T) end
  local parts = {}
  for index, part in ipairs(typing.parts_of(T)) do
    parts[index] = fill(part.type, make)
  end
  return parts
end

local function spend(trace)
  trace.steps = trace.steps + 1
  insist(trace.steps <= MOST_STEPS)
end

-- `detail` tells apart nodes of one kind and type.
local function apply(trace, node, detail, symbols)
  local key, operands, place, size = { node.op, node.type.id, detail }, {}, nil, 1.0
  for position, symbol in ipairs(symbols) do
    operands[position], place = insist(symbol.formula), place or symbol.place
    insist(not symbol.place or symbol.place == place)
    key[position + 3], size = symbol.formula.id, size + symbol.formula.size
  end
  local text = table.concat(key, "\0")
  if not trace.formulas[text] then
    trace.count = trace.count + 1
    trace.formulas[text] = { id = trace.count, node = node, operands = operands, size = size }
  end
  return { formula = trace.formulas[text], place = place }
end

local function constant(trace, node)
  local value = node.value
  return apply(trace, node, node.hex or type(value) == "number" and ("%.17g"):format(value)
    or tostring(value), {})
end

local function logic(trace, template, ...)
  return apply(trace, tree.primitive(types.bool, template), template, { ... })
end

local function choose(trace, condition, chosen, otherwise)
  spend(trace)
  if chosen.formula then
    local node = { op = "select", type = chosen.formula.node.type }
    return apply(trace, node, "", { condition, chosen, otherwise })
  end
  local parts = {}
  for index, part in ipairs(chosen) do
    parts[index] = choose(trace, condition, part, otherwise[index])
  end
  return parts
end

-- Parts are assigned in place, so no two locals may share a list.
local function copy(trace, value)
  spend(trace)
  if value.formula then return value end
  local parts = {}
  for index, part in ipairs(value) do
    parts[index] = copy(trace, part)
  end
  return parts
end

local EXPRESSIONS, STATEMENTS = {}, {}

local function evaluate(frame, node)
  spend(frame.trace)
  for _, effect in ipairs(node.effects or {}) do
    evaluate(frame, effect)
  end
  return insist(EXPRESSIONS[node.op])(frame, node)
end

local function evaluate_all(frame, nodes)
  local values = {}
  for index, node in ipairs(nodes) do
    values[index] = evaluate(frame, node)
  end
  return values
end

local function execute(frame, statements)
  for _, statement in ipairs(statements) do
    insist(STATEMENTS[statement.op])(frame, statement)
  end
end

local function call(trace, instance, arguments)
  local frame = { trace = trace, known = {} }
  for position, parameter in pairs(instance.parameters) do
    frame.known[parameter] = copy(trace, arguments[position])
  end
  execute(frame, instance.body)
  return frame.results or {}
end

function EXPRESSIONS.static() return {} end
function EXPRESSIONS.constant(frame, node) return constant(frame.trace, node) end
function EXPRESSIONS.variable(frame, node) return insist(frame.known[node.variable]) end

function EXPRESSIONS.captured(frame, node)
  insist(not typing.is_composite(node.type))
  return apply(frame.trace, node, node.capture.id, {})
end

function EXPRESSIONS.primitive(frame, node)
  insist(not node.requires)
  local operands = evaluate_all(frame, node.operands)
  if node.template == "@1" and typing.is_composite(node.type) then return operands[1] end
  return apply(frame.trace, node, node.template, operands)
end

function EXPRESSIONS.convert(frame, node)
  local operand = evaluate(frame, node.operand)
  local known = operand.formula.node
  local folded = known.op == "constant" and tree.convert(known, node.type) or node
  if folded.op == "constant" then return constant(frame.trace, folded) end
  return apply(frame.trace, node, "", { operand })
end

function EXPRESSIONS.select(frame, node)
  local values = evaluate_all(frame, { node.condition, node.chosen, node.otherwise })
  return choose(frame.trace, values[1], values[2], values[3])
end

local function zero(trace, T)
  spend(trace)
  if T.kind == "complex" then return apply(trace, { op = "make", type = T }, "", {}) end
  return constant(trace, T.kind == "bool" and tree.boolean(false) or tree.constant(T, 0))
end

function EXPRESSIONS.make(frame, node)
  if #node.parts == 0 then
    return fill(node.type, function(T) return zero(frame.trace, T) end)
  end
  local parts = evaluate_all(frame, node.parts)
  return typing.is_composite(node.type) and parts or apply(frame.trace, node, "", parts)
end

-- Which of its object's parts a "part" is, from 1.
local function key_of(frame, node)
  local index = node.index
  if not index then return node.field end
  local counted = index.counts_from_zero and not index.effects
  local known = evaluate(frame, counted and index.operands[1] or index).formula.node
  return insist(known.op == "constant" and known.value) + (counted and 0 or 1)
end

function EXPRESSIONS.part(frame, node)
  return insist(evaluate(frame, node.object)[key_of(frame, node)])
end

function EXPRESSIONS.call(frame, node)
  local results = call(frame.trace, node.instance, evaluate_all(frame, node.arguments))
  return #results == 1 and results[1] or results
end

-- Nothing that it reads is assigned between its uses, so it may as well be evaluated at each.
function EXPRESSIONS.shared(frame, node) return evaluate(frame, node.operand) end
EXPRESSIONS.again = EXPRESSIONS.shared

function EXPRESSIONS.result(frame, node) return evaluate(frame, node.call)[node.position] end

function STATEMENTS.block(frame, statement) execute(frame, statement.body) end
function STATEMENTS.evaluate(frame, statement) evaluate(frame, statement.value) end

function STATEMENTS.declare(frame, statement)
  local value = statement.value and evaluate(frame, statement.value)
  frame.known[statement.variable] = value and copy(frame.trace, value)
end

function STATEMENTS.assign(frame, statement)
  local values, holders, keys = copy(frame.trace, evaluate_all(frame, statement.values)), {}, {}
  for index, target in ipairs(statement.targets) do
    holders[index] = target.op == "variable" and frame.known or evaluate(frame, target.object)
    keys[index] = target.variable or key_of(frame, target)
  end
  for index = #holders, 1, -1 do
    local value, old = values[index], holders[index][keys[index]]
    if frame.path and old then value = choose(frame.trace, frame.path, value, old) end
    holders[index][keys[index]] = value
  end
end

STATEMENTS["if"] = function(frame, statement)
  local condition, outer = evaluate(frame, statement.condition), frame.path
  for index, body in ipairs { statement.body, statement.otherwise } do
    if index == 2 then condition = logic(frame.trace, "!$1", condition) end
    frame.path = outer and logic(frame.trace, "$1 && $2", outer, condition) or condition
    execute(frame, body)
  end
  frame.path = outer
end

STATEMENTS["for"] = function(frame, statement)
  local bounds = { statement.first, statement.last, statement.step }
  evaluate_all(frame, bounds)
  for pass = 0, insist(statement.passes) - 1 do
    local count = tree.constant(statement.counter.type, bounds[1].value + pass * bounds[3].value)
    spend(frame.trace)
    frame.known[statement.counter] = constant(frame.trace, count)
    execute(frame, statement.body)
  end
end

-- What follows a `return` is traced all the same, and then not chosen.
STATEMENTS["return"] = function(frame, statement)
  local trace = frame.trace
  local results = copy(trace, evaluate_all(frame, statement.values))
  local reached = frame.path or constant(trace, tree.boolean(true))
  if frame.results then
    results = choose(trace, frame.returned, frame.results, results)
    reached = logic(trace, "$1 || $2", frame.returned, reached)
  end
  frame.results, frame.returned = results, reached
end

local function flatten(value, list)
  if value.formula then list[#list + 1] = value end
  for _, part in ipairs(value) do
    flatten(part, list)
  end
  return list
end

-- A lone scalar is the same at every place.
local function argument(trace, parameter, position)
  local place = typing.is_composite(parameter.type) and 0 or nil
  return fill(parameter.type, function(T)
    local symbol = apply(trace, { op = "variable", type = T, position = position }, position, {})
    place = place and place + 1
    symbol.place = place
    return symbol
  end)
end

---The scalars of a function's result in order, or nil. A formula whose node is a "variable" stands
---for the argument at its `position`.
---@param instance Instance none of whose arguments is static
---@return Symbol[]?
function tracing.scalars(instance)
  local trace, arguments = { formulas = {}, count = 0, steps = 0 }, {}
  for position, parameter in ipairs(instance.parameters) do
    arguments[position] = argument(trace, parameter, position)
  end
  local traced, results = pcall(call, trace, instance, arguments)
  if traced then return flatten(results, {}) end
  if results ~= GIVING_UP then error(results, 0) end
  return nil
end

return tracing
