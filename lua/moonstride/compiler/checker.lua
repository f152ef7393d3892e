-- Types whole functions, once for each list of argument types, and the calls between them.

local aliasing = require "moonstride.compiler.aliasing"
local builtins = require "moonstride.compiler.builtins"
local callable = require "moonstride.compiler.callable"
local captures = require "moonstride.compiler.captures"
local construction = require "moonstride.compiler.construction"
local errors = require "moonstride.errors"
local locals = require "moonstride.compiler.locals"
local reflect = require "moonstride.reflect"
local Scope = require "moonstride.compiler.scope"
local statements = require "moonstride.compiler.statements"
local tree = require "moonstride.compiler.tree"
local types = require "moonstride.types"
local typing = require "moonstride.compiler.typing"

local checker = {}

local MAX_CALL_DEPTH = 40
-- About as many as Lua has registers for.
local MAX_RESULTS = 250
-- Operations in a function, with its calls and unrolled loops expanded.
local MAX_WEIGHT = 200000
-- Expressions, blocks and branches within one another, with calls expanded. Every pass recurses
-- this deep, and LuaJIT's stack is small.
local MAX_HEIGHT, CALL_HEIGHT = 1100, 4
-- Operations looked at in all passes over all functions.
local MAX_WORK = 1000000

---A function, specialised.
---@class Instance
---@field capture Capture
---@field arguments Expression[] one for each parameter; a static one is compiled in
---@field parameters table<integer, Local> by position, for those that are not static
---@field depth integer
---@field root? boolean its arguments come from memory
---@field writes? boolean
---@field expect? moonstride.Type
---@field called_from? {scope: Scope, at: ms.Position}
---@field body? table[] nil while it is being checked
---@field results table[] each is Typed, and has `sources` (see aliasing)
---@field weight integer
---@field bulk integer
---@field cost? number of its body, once compiler/cost.lua has worked that out
---@field height integer
---@field picks integer
---@field never_returns boolean

---@class Checker
---@field captures CaptureSet
---@field instances table<string, Instance>
---@field work number
---@field height integer how deeply nested the place being checked is, with its callers
local Checker = {}
Checker.__index = Checker

---@return Checker
function checker.new()
  local state = { captures = captures.new(), instances = {}, work = 0, height = 0 }
  return setmetatable(state, Checker)
end

---@param scope Scope
---@param at ms.Position
---@param weight integer
---@param work? number what it cost to look at, if not one operation
function Checker:spend(scope, at, weight, work)
  self.work, scope.weight = self.work + (work or 1), scope.weight + weight
  if self.work > MAX_WORK then
    local message = "the function takes too long to check (the limit is %d steps); split it up"
    scope:refuse(at, message, MAX_WORK)
  end
  if scope.weight > MAX_WEIGHT then
    local message = "the function is too large (the limit is %d operations, counting those of "
      .. "its calls and unrolled loops)"
    scope:refuse(at, message, MAX_WEIGHT)
  end
end

---Goes so many levels deeper, or back out if they are negative.
---@param scope Scope
---@param at ms.Position
---@param levels integer
function Checker:descend(scope, at, levels)
  self.height = self.height + levels
  scope.peak = math.max(scope.peak, self.height)
  if self.height > MAX_HEIGHT then
    local message = "operations are nested too deeply here (the limit is %d, counting those of "
      .. "callers and callees); keep some results in locals"
    scope:refuse(at, message, MAX_HEIGHT)
  end
end

local function declare_parameters(scope, node)
  local instance, body = scope.instance, {}
  for position, declared in ipairs(node.parameters) do
    local value = instance.arguments[position]
    if value and value.op ~= "static" then
      local parameter = instance.parameters[position]
      parameter.name = declared.name
      value = { op = "variable", type = parameter.type, variable = parameter }
      if instance.root then value = tree.read(value) end
      scope.aliases:parameter(parameter, position)
    end
    if value and value.op == "variable" and not declared.assigned then
      scope.locals[declared] = value.variable
    else
      body[#body + 1] = locals.declare(scope, declared, value)
    end
  end
  return { op = "block", body = body }
end

local function check_pass(self, instance, known_locals)
  local definition = instance.capture.definition --[[@as ms.Definition]]
  local scope = setmetatable({
    checker = self,
    instance = instance,
    chunk = definition.chunk,
    locals = known_locals,
    changed = false,
    reachable = true,
    unset = {},
    conditional = 0,
    tails = {},
    returns = {},
    weight = 0,
    peak = self.height,
    bulk = 0,
    picks = 0,
    aliases = aliasing.new(),
  }, Scope)
  if definition.node.is_vararg then
    scope:refuse(definition.node, "a kernel function cannot take '...'; name its parameters")
  end
  local parameters = declare_parameters(scope, definition.node)
  local body = statements.sequence(scope, definition.node.body)
  table.insert(body, 1, parameters)
  return scope, body
end

local function check_instance(self, instance)
  instance.parameters = {}
  for position, argument in ipairs(instance.arguments) do
    if argument.op ~= "static" then
      instance.parameters[position] = { name = "unused", type = argument.type }
    end
  end
  local known_locals = {}
  local scope, body
  repeat
    scope, body = check_pass(self, instance, known_locals)
  until not scope.changed
  scope.aliases:check(scope)

  local results = statements.results(scope)
  if #results > MAX_RESULTS then
    local message = "this returns too many values (the limit is %d)"
    scope:refuse(scope.returns[1].at, message, MAX_RESULTS)
  end
  if scope.reachable and #results > 0 then
    scope:refuse(
      instance.capture.definition.node.close,
      "a path reaches the end of this function "
        .. "and returns nothing, where others return a value"
    )
  end
  for _, result in ipairs(results) do
    result.sources = {}
  end
  for _, statement in ipairs(scope.returns) do
    aliasing.note_returned(results, statement.values)
  end
  instance.body, instance.results, instance.weight = body, results, scope.weight
  instance.picks, instance.height = scope.picks, scope.peak - self.height
  instance.bulk = scope.bulk
  instance.never_returns = not scope.reachable and #scope.returns == 0
  return scope
end

local function is_generic(capture)
  return capture.kind == "callable" and not rawget(capture.value, "kernel_text")
end

-- Whether there is text to compile, as opposed to a type or a builtin.
local function has_text(capture)
  if capture.kind ~= "function" then return capture.kind ~= "type" end
  return reflect.is_lua_function(capture.value) and not builtins.has(capture.value)
end

local function define(self, capture)
  if capture.definition then return end
  if capture.kind == "function" then
    capture.definition = reflect.definition(capture.value)
    return
  end
  local definition = callable.parse(capture.value)
  capture.definition = definition
  -- Whether a letter is a parameter depends on the names given, so their lack is compiled in.
  if capture.kind == "callable" and definition.is_expression then
    for _, parameter in ipairs(definition.node.parameters) do
      self.captures:follow(capture, "global", parameter.name, parameter.name)
    end
  end
end

local function signature(arguments)
  local parts = {}
  for index, argument in ipairs(arguments) do
    local value = argument.value
    parts[index] = argument.op ~= "static" and argument.type.id
      or argument.capture and "capture " .. argument.capture.id
      or types.is_type(value) and "type " .. value.id
      or value and ("%q"):format(value)
      or "nil"
  end
  return table.concat(parts, ",")
end

-- The function that a generic stands for; or nil and the reason that there is none.
local function choose(self, capture, arguments)
  while is_generic(capture) do
    local key, argument_types = signature(arguments), {}
    capture.choices = capture.choices or {}
    if not capture.choices[key] then
      for index, argument in ipairs(arguments) do
        if not typing.is_element(argument.type) then
          return nil, "expected a number or a typed value, got " .. Scope.describe(argument)
        end
        argument_types[index] = argument.type.concrete or typing.as_read(argument.type)
      end
      local ran, chosen, problem = pcall(rawget(capture.value, "kernel_choose"), argument_types)
      if not ran then return nil, tostring(chosen) end
      if not callable.identity(chosen) then return nil, tostring(problem) end
      capture.choices[key] = self.captures:fixed(chosen, capture.name)
    end
    capture = capture.choices[key]
  end
  return capture
end

---Refuses to call what cannot be, before its arguments are looked at.
---@param scope Scope
---@param at ms.Node
---@param callee Expression
function Checker.check_callee(_, scope, at, callee)
  if types.is_type(callee.value) then return end
  local capture = callee.op == "static" and callee.capture
  local kind = capture and capture.kind
  if kind == "callable" or kind == "string" and scope.instance.capture.kind == "callable" then
    return
  end
  if kind ~= "function" then scope:refuse(at, "cannot call %s", scope.describe(callee)) end
  ---@cast capture Capture
  capture.called = true
  if not (has_text(capture) or builtins.has(capture.value)) then
    local message = "cannot call '%s' in a kernel: only Lua functions, types, math, bit, assert "
      .. "and error can be"
    scope:refuse(at, message, capture.name)
  end
end

local function instantiate(self, scope, at, capture, arguments)
  local caller = scope.instance
  local expect = scope.tails[at] and caller.expect or nil
  local key = ("%d(%s)%s%s"):format(
    capture.id,
    signature(arguments),
    expect and expect.id or "",
    caller.writes and " writes" or ""
  )
  local instance = self.instances[key]
  if instance then
    if not instance.body then
      scope:refuse(
        at,
        "a kernel function cannot be recursive, and '%s' is; use a loop",
        capture.name
      )
    end
    return instance
  end
  if caller.depth >= MAX_CALL_DEPTH then
    scope:refuse(at, "calls are nested too deeply (the limit is %d)", MAX_CALL_DEPTH)
  end
  instance = {
    capture = capture,
    arguments = arguments,
    expect = expect,
    writes = caller.writes,
    depth = caller.depth + 1,
    called_from = { scope = scope, at = at },
  }
  self.instances[key] = instance
  check_instance(self, instance)
  return instance
end

local function call_defined(self, scope, at, capture, arguments)
  local defined, problem = pcall(define, self, capture)
  if not defined then
    scope:refuse(at, "cannot call '%s' in a kernel: %s", capture.name, problem)
  end
  for _, argument in ipairs(arguments) do
    if argument.type.kind == "table" then
      scope:expected(at, "a typed value as an argument", argument)
    end
  end
  self:descend(scope, at, CALL_HEIGHT)
  local instance = instantiate(self, scope, at, capture, arguments)
  self:descend(scope, at, instance.height)
  self:descend(scope, at, -instance.height - CALL_HEIGHT)
  self:spend(scope, at, instance.weight)
  scope.picks, scope.bulk = scope.picks + instance.picks, scope.bulk + instance.bulk
  local call = { op = "call", instance = instance, arguments = arguments }
  call.never_returns = instance.never_returns
  local results, shared = {}, { op = "shared", operand = call }
  for position, result in ipairs(instance.results) do
    local node = #instance.results == 1 and call
      or { op = "result", call = shared, position = position }
    node.type, node.low, node.high = result.type, result.low, result.high
    results[position] = node
  end
  return results, call
end

---@param scope Scope
---@param at ms.Node
---@param callee Expression
---@param arguments Expression[]
---@return Expression[] results
---@return Expression? call
function Checker:call(scope, at, callee, arguments)
  local capture, value = callee.capture, callee.value
  if capture then
    local chosen, problem = choose(self, capture, arguments)
    if not chosen then scope:refuse(at, "%s", problem) end
    ---@cast chosen Capture
    capture, value = chosen, chosen.value
  end
  if types.is_type(value) then return { construction.call(scope, at, value, arguments) } end
  if builtins.has(value) then return builtins.call(scope, at, value, arguments) end
  return call_defined(self, scope, at, capture, arguments)
end

-- A type or a builtin becomes a function that calls it.
local function wrap(self, capture, count)
  if capture.kind == "function" and not builtins.has(capture.value) then
    error("expected a function written in Lua, or one of math or bit, got a C function", 0)
  end
  local names = {}
  for index = 1, count do
    names[index] = "x" .. index
  end
  local list = table.concat(names, ", ")
  local wrapper =
    self.captures:fixed(("function(%s) return f(%s) end"):format(list, list), capture.name)
  wrapper.wrapped, capture.called = capture, true
  return wrapper
end

---@param fn Callable
---@param argument_types moonstride.Type[]
---@param options CompileOptions
---@return Instance
function Checker:check_root(fn, argument_types, options)
  local role, arguments = options.role or "the function", {}
  if not callable.identity(fn) then
    error(("expected a function or a string as %s, got %s"):format(role, errors.describe(fn)), 0)
  end
  for index, T in ipairs(argument_types) do
    arguments[index] = { op = "variable", type = T }
  end
  local capture, problem = choose(self, self.captures:root(fn, (role:gsub("^the ", ""))), arguments)
  if not capture then error(problem, 0) end
  if not has_text(capture) then capture = wrap(self, capture, #arguments) end
  define(self, capture)
  local instance = {
    capture = capture,
    arguments = arguments,
    expect = options.expect,
    writes = options.writes,
    depth = 0,
    root = true,
  }
  local scope = check_instance(self, instance)
  if #instance.results == 0 and not options.writes then
    local outcome = instance.never_returns and "always fails or loops" or "returns nothing"
    scope:refuse(capture.definition.node.close, "%s must return a value, but %s", role, outcome)
  end
  return instance
end

---@param instance Instance
---@return ResultTypes
function checker.result_types(instance)
  local list = { weak = {} }
  for position, result in ipairs(instance.results) do
    list[position], list.weak[position] =
      result.type.concrete or result.type, result.type.weak == true
  end
  return list
end

return checker
