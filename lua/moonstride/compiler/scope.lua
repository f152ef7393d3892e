-- The checker's state during one pass over one function, and its way of refusing.

local diagnostic = require "moonstride.compiler.diagnostic"
local errors = require "moonstride.errors"
local typing = require "moonstride.compiler.typing"

---A local or a parameter. It outlives a pass, so that its type can widen.
---@class Local: Typed
---@field name string
---@field assigned? boolean whether it changes after its declaration
---@field initial? Expression its value, if it does not
---@field sweeps? table[]
---@field substitute? Expression a constant or something static, which stands in for it
---@field changes? integer how often it has widened
---@field refers? table<Local|string|integer, true> see aliasing

---@class Scope
---@field checker Checker
---@field instance Instance
---@field chunk ms.Chunk
---@field locals table<ms.Variable, Local>
---@field changed boolean whether a local widened, so that another pass is needed
---@field reachable boolean
---@field unset table<Local, true> locals that may still be nil here
---@field conditional integer how many run-time conditions enclose this place
---@field loop? table the innermost
---@field tails table<ms.Node, true> calls whose results are returned as they are
---@field returns table[]
---@field weight integer operations so far, with calls and unrolled loops expanded
---@field bulk integer the further weight of operations that take many instructions
---@field peak integer the greatest height that the checker has reached
---@field picks integer how often a vector has been indexed by other than a constant
---@field aliases Aliases
local Scope = {}
Scope.__index = Scope

local MAX_CALLERS_SHOWN = 8

---@param at ms.Position
---@param message string
---@return string
function Scope:format(at, message)
  local lines = { diagnostic.format(self.chunk, at, message) }
  local call = self.instance.called_from
  while call and #lines <= MAX_CALLERS_SHOWN do
    lines[#lines + 1] = "  called from " .. diagnostic.location(call.scope.chunk, call.at)
    call = call.scope.instance.called_from
  end
  return table.concat(lines, "\n")
end

---@param at ms.Position
---@param message string a format
---@param ... any
function Scope:refuse(at, message, ...)
  error(self:format(at, message:format(...)), 0)
end

---@param at ms.Position
---@param message string a format
---@param ... any
---@return FaultSite
function Scope:site(at, message, ...)
  return { scope = self, at = at, message = message:format(...) }
end

-- In the units of `weight`, of which a plain instruction takes about eight.
local ROUTINE_BULK = 200

---Counts an operation that becomes a routine on a GPU, such as an integer division or a sine.
---@param node Expression
---@return Expression node
function Scope:count_routine(node)
  self.bulk, node.bulk = self.bulk + ROUTINE_BULK, ROUTINE_BULK
  return node
end

local STATIC_KINDS = { ["nil"] = "nil", callable = "a function", type = "a type" }

---@param node Expression
---@return string
function Scope.describe(node)
  if node.op ~= "static" then return typing.describe(node.type) end
  local kind = node.capture and node.capture.kind or type(node.value)
  local name = node.name or node.capture and node.capture.name
  local description = STATIC_KINDS[kind] or ("a " .. kind)
  if kind == "nil" and name and math[name] then
    return ("nil (%s; did you mean math.%s?)"):format(errors.describe(name), name)
  end
  return name and ("%s (%s)"):format(description, errors.describe(name)) or description
end

---@param at ms.Position
---@param wanted string
---@param node Expression
function Scope:expected(at, wanted, node)
  local hint = node.op == "table" and "; its type is not known here, so call one: Point{x = 1}"
    or ""
  if node.capture and node.capture.kind == "nil" and not self.chunk.text:find("function") then
    hint = "; an expression's arguments are a, b, c and so on, and ms.fn gives it other names"
  end
  self:refuse(at, "expected %s, got %s%s", wanted, self.describe(node), hint)
end

return Scope
