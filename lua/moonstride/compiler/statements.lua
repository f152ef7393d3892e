-- Types a statement: a handler for each kind of syntax node.
--
-- A typed statement has an `op`, and:
--   declare   `variable`, and perhaps its `value`
--   assign    `targets` and `values`, all evaluated before any is stored
--   evaluate  `value`, for its faults and writes
--   block     `body`
--   if        `condition`, `body`, `otherwise`
--   loop      `body`, repeated until a `break`
--   for       `counter`, `first`, `last`, `step`, `body`; whether it is `unrolled` or `watched`
--   return    `values`
--   break

local construction = require "moonstride.compiler.construction"
local expressions = require "moonstride.compiler.expressions"
local flow = require "moonstride.compiler.flow"
local indexing = require "moonstride.compiler.indexing"
local locals = require "moonstride.compiler.locals"
local loops = require "moonstride.compiler.loops"
local tree = require "moonstride.compiler.tree"
local typing = require "moonstride.compiler.typing"

local statements = {}

local HANDLERS = {}

---What cannot be reached is left out, as is a branch whose condition is a false constant.
---@param scope Scope
---@param nodes ms.Block
---@return table[]
function statements.sequence(scope, nodes)
  local list = {}
  for _, node in ipairs(nodes) do
    if not scope.reachable then break end
    scope.checker:spend(scope, node, 1)
    scope.checker:descend(scope, node, 1)
    list[#list + 1] = HANDLERS[node.kind](scope, node, statements.sequence)
    scope.checker:descend(scope, node, -1)
  end
  return list
end

local function block(scope, nodes)
  scope.aliases:enter()
  local body = statements.sequence(scope, nodes)
  scope.aliases:leave()
  return body
end

for kind, handler in pairs(loops) do
  HANDLERS[kind] = handler
end

local REFUSALS = {
  local_function = "a function cannot be made inside a kernel function; define it outside",
  generic_for = "a kernel function cannot use 'for ... in', pairs or ipairs; count: for i = 1, #v",
  ["goto"] = "a kernel function cannot use 'goto'",
  label = "a kernel function cannot use 'goto' or its labels",
}
for kind, message in pairs(REFUSALS) do
  HANDLERS[kind] = function(scope, node)
    scope:refuse(node, "%s", message)
  end
end

HANDLERS["do"] = function(scope, node)
  return { op = "block", body = block(scope, node.body) }
end

HANDLERS["break"] = function(scope)
  table.insert(scope.loop.exits, flow.save(scope))
  scope.reachable = false
  return { op = "break" }
end

function HANDLERS.call(scope, node)
  local results, call = expressions.call(scope, node)
  local value = call or results[1]
  if value.never_returns then scope.reachable = false end
  return { op = "evaluate", value = value }
end
HANDLERS.method_call = HANDLERS.call

HANDLERS["local"] = function(scope, node)
  local values, body = expressions.list(scope, node.values), {}
  for index = 1, math.max(#node.variables, #values) do
    local declared = node.variables[index]
    body[index] = declared and locals.declare(scope, declared, values[index])
      or { op = "evaluate", value = values[index] }
  end
  return { op = "block", body = body }
end

local clauses

local function later_clauses(scope, node, index)
  scope.checker:descend(scope, node, 1)
  local body = clauses(scope, node, index + 1)
  scope.checker:descend(scope, node, -1)
  return body
end

function clauses(scope, node, index)
  local clause = node.clauses[index]
  if not clause then return block(scope, node.otherwise or {}) end
  local condition = expressions.condition(scope, clause.condition)
  if condition.op == "constant" then
    local body = condition.value and block(scope, clause.body) or later_clauses(scope, node, index)
    table.insert(body, 1, { op = "evaluate", value = condition })
    return body
  end
  local before = flow.save(scope)
  scope.conditional = scope.conditional + 1
  local body = block(scope, clause.body)
  local after_body = flow.save(scope)
  flow.resume(scope, { before })
  local otherwise = later_clauses(scope, node, index)
  scope.conditional = scope.conditional - 1
  flow.resume(scope, { after_body, flow.save(scope) })
  return { { op = "if", condition = condition, body = body, otherwise = otherwise } }
end

local MAX_CLAUSES = 1000

HANDLERS["if"] = function(scope, node)
  if #node.clauses > MAX_CLAUSES then
    scope:refuse(node, "this 'if' has too many branches (the limit is %d)", MAX_CLAUSES)
  end
  return { op = "block", body = clauses(scope, node, 1) }
end

local CAPTURED = "cannot assign to %s, which is captured; return the value instead"

local function check_array_write(scope, node, T)
  if T.kind ~= "array" then scope:refuse(node, CAPTURED, "a part of a table") end
  if not scope.instance.writes then
    scope:refuse(node, "only the function of ms.foreach can write a captured array")
  end
  T.capture.written = true
end

local function check_part(scope, node)
  local object = expressions.check(scope, node.object)
  if object.op == "static" and object.value ~= nil then
    scope:refuse(node, CAPTURED, "a part of " .. scope.describe(object))
  end
  local place = indexing.place(scope, node, object, expressions.check(scope, node.key))
  if place.type.kind == "array" then
    scope:refuse(node, "cannot assign to %s; index every axis", scope.describe(place))
  end
  local root = place
  while root.op == "part" do
    root = root.object
  end
  if root.op == "load" then
    check_array_write(scope, node, root.address.type)
  elseif root.op == "captured" then
    scope:refuse(node, CAPTURED, ("a part of '%s'"):format(root.capture.name))
  elseif root.op ~= "variable" then
    scope:refuse(node, "only a part of a local struct or vector can be assigned; make a new value")
  end
  return place, root.variable
end

local function check_target(scope, node)
  if node.kind == "index" then return check_part(scope, node) end
  if node.scope ~= "local" then
    local name = (node.scope == "global" and "the global '%s'" or "'%s'"):format(node.name)
    scope:refuse(node, CAPTURED, name)
  end
  return { op = "variable", variable = scope.locals[node.variable] }
end

local function may_coincide(one, other)
  if one.op ~= other.op or one.op ~= "part" then
    return one.variable ~= nil and one.variable == other.variable
  end
  local first, second = one.field or one.index.value, other.field or other.index.value
  return (first == second or not (first and second)) and may_coincide(one.object, other.object)
end

-- Lua would store the part in the value that is being replaced, and C in the new one.
local function check_nesting(scope, node, targets)
  for index, inner in ipairs(targets) do
    while inner.op == "part" do
      inner = inner.object
      for _, target in ipairs(targets) do
        if may_coincide(inner, target) then
          local message = "cannot assign a part of a value that is replaced in the same statement"
          scope:refuse(node.targets[index], message)
        end
      end
    end
  end
end

function HANDLERS.assign(scope, node)
  local targets, owners = {}, {}
  for index, target in ipairs(node.targets) do
    targets[index], owners[index] = check_target(scope, target)
  end
  check_nesting(scope, node, targets)
  local values = expressions.list(scope, node.values)
  if #values < #targets then
    scope:refuse(node, "expected %d values to assign, got %d", #targets, #values)
  end
  for index, target in ipairs(targets) do
    local at = node.values[index] or node
    if target.op == "variable" then
      values[index] = locals.assign(scope, at, target.variable, values[index])
    else
      values[index] = construction.fit(scope, at, values[index], target.type)
    end
  end
  for index, target in ipairs(node.targets) do
    if owners[index] then scope.aliases:write(owners[index], target) end
  end
  return { op = "assign", targets = targets, values = values }
end

local function mark_tails(scope, node)
  if node.kind == "paren" then return mark_tails(scope, node.expression) end
  if node.operator == "or" then mark_tails(scope, node.left) end
  if node.operator == "or" or node.operator == "and" then return mark_tails(scope, node.right) end
  scope.tails[node] = true
end

HANDLERS["return"] = function(scope, node)
  local statement, only = { op = "return", at = node, values = {} }, node.values[1]
  local body, returns = { statement }, true
  if #node.values == 1 then mark_tails(scope, only) end
  if #node.values == 1 and (only.kind == "call" or only.kind == "method_call") then
    local results, call = expressions.call(scope, only)
    statement.values = results
    call = call or results[1]
    returns = not call.never_returns
    if not returns then body = {} end
    if #results == 0 or not returns then
      table.insert(body, 1, { op = "evaluate", value = call })
    end
  else
    statement.values = expressions.list(scope, node.values)
  end
  if returns then table.insert(scope.returns, statement) end
  scope.reachable = false
  return { op = "block", body = body }
end

local function join_result(scope, position)
  local joined
  for _, statement in ipairs(scope.returns) do
    local value = statement.values[position]
    if not construction.is_table(value) then
      if value.op == "static" or scope.instance.root and not typing.is_element(value.type) then
        scope:expected(statement.at, "a number, a boolean or a typed value to return", value)
      end
      local wider = typing.join(joined or value, value)
      if not wider then
        local message = "this returns %s, but an earlier 'return' gives %s"
        scope:refuse(statement.at, message, scope.describe(value), typing.describe(joined.type))
      end
      joined = wider
    end
  end
  return joined or { type = position == 1 and scope.instance.expect or nil }
end

---Settles the function's result types, and converts what each `return` gives to them.
---@param scope Scope
---@return table[] results each is Typed
function statements.results(scope)
  local results, count = {}, scope.returns[1] and #scope.returns[1].values or 0
  for _, statement in ipairs(scope.returns) do
    if #statement.values ~= count then
      local message = "expected this 'return' to give %d value%s, like an earlier one, got %d"
      scope:refuse(statement.at, message, count, count == 1 and "" or "s", #statement.values)
    end
  end
  for position = 1, count do
    local result = join_result(scope, position)
    for _, statement in ipairs(scope.returns) do
      local value, at = statement.values[position], statement.at.values[position] or statement.at
      if not construction.is_table(value) then
        statement.values[position] = tree.convert(value, result.type)
      elseif result.type and typing.is_element(result.type) then
        statement.values[position] =
          construction.fit(scope, at, value, result.type.concrete or result.type)
      else
        scope:refuse(at, "the type of this table is not known here; call one: Point{x = 1}")
      end
    end
    results[position] = result
  end
  return results
end

return statements
