-- The typed tree that the checker makes and the emitter prints. Every conversion and every check
-- is explicit in it, so the emitter decides nothing about meaning.

local codec = require "moonstride.codec"
local numbers = require "moonstride.numbers"
local types = require "moonstride.types"
local typing = require "moonstride.compiler.typing"

local tree = {}

if jit then jit.off(true, true) end -- see moonstride/arguments.lua

---@class Typed
---@field type KernelType
---@field low? number bounds that an integer is known to keep
---@field high? number

---An expression. By `op`, it also has:
--- constant   `value`, or `hex` for an integer past 2^53
--- captured   `capture`: a number, boolean or value that travels with the call
--- variable   `variable`
--- primitive  `template`, `operands`; and a `site` that faults unless `requires` holds. One that
---            `chooses` gives an operand as it is, one with `bulk` takes many instructions, and
---            one that `counts_from_zero` is a valid index less 1
--- convert    `operand`
--- equal      `left`, `right`: of structs, vectors or complex numbers
--- select     `condition`, `chosen`, `otherwise`
--- make       `parts`: a struct, vector or complex number; zeros if there are none
--- part       `object`, and `field` (a position) or `index` (an expression, from 0)
--- base       `capture`: the address of a captured array or list
--- extent     `capture`, `member` ("shape" or "strides"), `axis`
--- load       `address`
--- call       `instance`, `arguments`
--- shared     `operand`: evaluated once, however often it is used; `hoisted` if in other branches
--- again      `operand`: a shared one, once other `effects` have been evaluated
--- result     `call` (a shared one), `position`: one of several
--- static     `value`, and `capture` unless it is a literal: exists only while compiling
--- table      `entries` by key, `keys`: a constructor that awaits its type
---@class Expression: Typed
---@field op string
---@field effects? Expression[] evaluated first, for their faults and writes alone
---@field when_unused? Expression evaluated in its place for a local that is never read
---@field sweeps? table[] constant loops, in the course of which it reaches both of its bounds
---@field [string] any

---Where a fault would be reported.
---@alias FaultSite {scope: Scope, at: ms.Position, message: string}

---@param T KernelType
---@param value number|boolean
---@return Expression
function tree.constant(T, value)
  local node = { op = "constant", type = T, value = value }
  if T.kind == "integer" then
    ---@cast value number
    node.value = math.floor(value) + 0 -- an integer on 5.4, and never -0 on LuaJIT
    node.low, node.high, node.sweeps = node.value, node.value, {}
  end
  return node
end

---@param value boolean
---@return Expression
function tree.boolean(value)
  return tree.constant(types.bool, value)
end

---@param value number
---@return Expression
function tree.integer(value)
  return tree.constant(typing.INTEGER, value)
end

---A 64-bit integer from its two unsigned halves.
---@param T KernelType
---@param high integer
---@param low integer
---@return Expression
function tree.wide_integer(T, high, low)
  local value = (T.signed and high >= 2 ^ 31 and high - 2 ^ 32 or high) * 2 ^ 32 + low
  if math.abs(value) < typing.EXACT then return tree.constant(T, value) end
  return { op = "constant", type = T, hex = ("%08X%08X"):format(high, low) }
end

---A Lua number, or LuaJIT's 64-bit integer, as a constant.
---@param T KernelType
---@param value any
---@return Expression
function tree.number(T, value)
  if T.kind == "float" then return tree.constant(T, value * 1.0) end
  local high, low = codec.split(value)
  return tree.wide_integer(T, high --[[@as integer]], low --[[@as integer]])
end

---@param value any
---@param capture? Capture
---@return Expression
function tree.static(value, capture)
  return { op = "static", type = typing.STATIC, value = value, capture = capture }
end

---In a template `$1` is the first operand, bracketed if need be, and `@1` is the same, bare.
---@param T KernelType
---@param template string C
---@param ... Expression
---@return Expression
function tree.primitive(T, template, ...)
  return { op = "primitive", type = T, template = template, operands = { ... } }
end

---An expression that is evaluated where it is first used, and only there.
---@param node Expression
---@return Expression
function tree.shared(node)
  return { op = "shared", type = node.type, operand = node, low = node.low, high = node.high }
end

---Makes a primitive fault unless a condition holds.
---@param node Expression
---@param requires string a template over its operands
---@param site FaultSite
---@return Expression
function tree.guard(node, requires, site)
  node.requires, node.site = requires, site
  return node
end

---Records the bounds of an integer, if they are exact and its type can hold them.
---@param node Expression
---@param low? number
---@param high? number
---@return Expression
function tree.bound(node, low, high)
  if not low or node.type.kind ~= "integer" then return node end
  local exact = low > -typing.EXACT and high < typing.EXACT
  if exact and typing.fits({ type = node.type, low = low, high = high }, node.type) then
    node.low, node.high = low, high
  end
  return node
end

local INERT = { constant = true, captured = true, variable = true, static = true, base = true }

---A copy of `node` that has these effects in place of its own.
---@param node Expression
---@param effects Expression[]?
---@return Expression
function tree.with_effects(node, effects)
  local copy = {}
  for key, value in pairs(node) do
    copy[key] = value
  end
  copy.effects = effects
  return copy
end

---`node`, after evaluating expressions whose values are not needed.
---@param dropped Expression[]
---@param node Expression
---@return Expression
function tree.after(dropped, node)
  local effects = {}
  for _, effect in ipairs(dropped) do
    if effect.effects or not INERT[effect.op] then effects[#effects + 1] = effect end
  end
  if #effects == 0 then return node end
  for _, effect in ipairs(node.effects or {}) do
    effects[#effects + 1] = effect
  end
  return tree.with_effects(node, effects)
end

---`node`, and then expressions whose values are not needed.
---@param node Expression
---@param dropped Expression[]
---@return Expression
function tree.before(node, dropped)
  if #dropped == 0 then return node end
  if node.op == "constant" or node.never_returns or not node.type.size then
    return tree.after(dropped, node)
  end
  local kept = tree.shared(node)
  local sequence = { kept }
  for index, effect in ipairs(dropped) do
    sequence[index + 1] = effect
  end
  return tree.after(sequence, { op = "again", type = node.type, operand = kept })
end

local function convert_constant(node, T)
  if node.type.kind == "integer" and T.kind == "integer" then
    return typing.fits(node, T) and tree.constant(T, node.value) or nil
  end
  if T.kind ~= "float" or typing.is_half(T) then return nil end
  return tree.constant(T, numbers.cast(T.concrete or T, node.value))
end

---A cast between scalar types.
---@param node Expression
---@param T KernelType
---@return Expression
function tree.convert(node, T)
  if node.type.id == T.id then return node end
  local folded = node.op == "constant" and not node.hex and convert_constant(node, T)
  if folded then return tree.after({ node }, folded) end
  local converted = tree.bound({ op = "convert", type = T, operand = node }, typing.range(node))
  converted.sweeps = converted.low and node.low and node.sweeps
  return converted
end

---A value as it comes from memory: a 16-bit float widens, and any nonzero byte is true.
---@param node Expression
---@return Expression
function tree.read(node)
  if node.type.kind == "bool" then return tree.primitive(types.bool, "$1 != 0", node) end
  return tree.convert(node, typing.as_read(node.type))
end

return tree
