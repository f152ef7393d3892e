-- Arithmetic and bitwise operators. Integers carry their bounds along, so that checks which cannot
-- fail are left out, and constants are folded so that they can bound loops.

local tree = require "moonstride.compiler.tree"
local types = require "moonstride.types"
local typing = require "moonstride.compiler.typing"

local arithmetic = {}

local convert, primitive, range = tree.convert, tree.primitive, typing.range

local function floor_modulo(a, b)
  local rest = math.fmod(a, b)
  return rest ~= 0 and (rest < 0) ~= (b < 0) and rest + b or rest
end

-- These work in floats, which show an overflow as a magnitude past 2^53.
local FLOAT_FOLDS = {
  ["+"] = function(a, b)
    return a + b
  end,
  ["-"] = function(a, b)
    return a - b
  end,
  ["*"] = function(a, b)
    return a * b
  end,
  ["/"] = function(a, b)
    return a / b
  end,
  ["^"] = function(a, b)
    return a ^ b
  end,
}
local INTEGER_FOLDS = {
  ["+"] = FLOAT_FOLDS["+"],
  ["-"] = FLOAT_FOLDS["-"],
  ["*"] = FLOAT_FOLDS["*"],
  ["%"] = function(a, b)
    return b ~= 0 and floor_modulo(a, b) or nil
  end,
  ["//"] = function(a, b)
    return b ~= 0 and math.floor(a / b) or nil
  end,
  ["<<"] = function(a, b)
    return b >= 0 and b < 64 and a * 2 ^ b or nil
  end,
  [">>"] = function(a, b)
    return a >= 0 and b >= 0 and b < 64 and math.floor(a / 2 ^ b) or nil
  end,
}

---Applies an operator to two numbers of type `T`; nil where that is left to the kernel.
---@param operator string
---@param T KernelType
---@param a number
---@param b number
---@return number?
function arithmetic.fold(operator, T, a, b)
  local fold = (T.kind == "integer" and INTEGER_FOLDS or FLOAT_FOLDS)[operator]
  if not fold or T.bits ~= 64 then return nil end
  local value = fold(a * 1.0, b * 1.0)
  if not value or T.kind == "float" then return value end
  return math.abs(value) < typing.EXACT and (T.signed or value >= 0) and value or nil
end

local function is_known(node)
  return node.op == "constant" and not node.hex
end

-- Marks a primitive as one that can be folded once its captured operands are compiled in.
local function folded(operator, node, left, right)
  node.operator, node.left, node.right = operator, left, right
  if not (is_known(left) and is_known(right)) then return node end
  local value = arithmetic.fold(operator, node.type, left.value, right.value)
  return value and tree.after({ left, right }, tree.constant(node.type, value)) or node
end

---@param scope Scope
---@param at ms.Position
---@param node Expression
---@param user string what needs it
---@return Expression
function arithmetic.real(scope, at, node, user)
  if not typing.is_real(node.type) then scope:expected(at, "a real number for " .. user, node) end
  return convert(node, typing.as_read(node.type))
end

---An integer, from a float too if it has an exact one, as in Lua.
---@param scope Scope
---@param at ms.Position
---@param node Expression
---@param user string
---@return Expression
function arithmetic.integer(scope, at, node, user)
  node = arithmetic.real(scope, at, node, user)
  if node.type.kind == "integer" then return node end
  local T = node.type.weak and typing.INTEGER or types.i64
  local site = scope:site(at, "the number for %s has no integer representation", user)
  if is_known(node) then
    if node.value % 1 ~= 0 then scope:refuse(at, "%s", site.message) end
    if math.abs(node.value) < typing.EXACT then
      return tree.after({ node }, tree.constant(T, node.value))
    end
  end
  return tree.guard(primitive(T, "(ms_i64)$1", node), "ms_is_integer(@1)", site)
end

-- Both bounds are reached if the operands reach theirs independently.
local function joint_sweeps(left, right)
  if not (left.sweeps and right.sweeps) then return nil end
  local sweeps, seen = {}, {}
  for _, list in ipairs { left.sweeps, right.sweeps } do
    for _, loop in ipairs(list) do
      if seen[loop] then return nil end
      seen[loop], sweeps[#sweeps + 1] = true, loop
    end
  end
  return sweeps
end

local function corners(operator, left, right)
  local left_low, left_high = range(left)
  local right_low, right_high = range(right)
  if not (left_low and right_low) then return nil end
  local apply = INTEGER_FOLDS[operator] --[[@as fun(a: number, b: number): number]]
  left_low, left_high = left_low * 1.0, left_high * 1.0
  local a, b = apply(left_low, right_low), apply(left_low, right_high)
  local c, d = apply(left_high, right_low), apply(left_high, right_high)
  return math.min(a, b, c, d), math.max(a, b, c, d)
end

local WRAPPING = { ["+"] = "add", ["-"] = "subtract", ["*"] = "multiply" }

local function wrapping(scope, at, operator, left, right)
  local T, name = left.type, WRAPPING[operator]
  local node = primitive(T, ("$1 %s $2"):format(operator), left, right)
  tree.bound(node, corners(operator, left, right))
  node.sweeps = node.low and joint_sweeps(left, right)
  -- A sum that may not fit 32 bits goes through the prelude too, which can guard its terms.
  local is_wide_sum = operator ~= "*" and not typing.within(node, -2 ^ 30, 2 ^ 30)
  if is_wide_sum or (T.signed and not node.low) then
    node.template = ("ms_%s_%s(@1, @2)"):format(name, T.signed and "i64" or "u64")
  end
  if node.low or T.id ~= typing.WHOLE.id then return node end
  local site = scope:site(
    at,
    "integer overflow: on LuaJIT a captured whole number is an integer; "
      .. "use ms.f64(k) for a float, or ms.i64(k) to wrap"
  )
  return tree.guard(node, ("!ms_%s_overflows(@1, @2)"):format(name), site)
end

---Makes a primitive fault when its second operand, an integer, is zero.
---@param scope Scope
---@param at ms.Position
---@param node Expression
---@return Expression
function arithmetic.nonzero_divisor(scope, at, node)
  local divisor = node.operands[2]
  if divisor.hex or typing.within(divisor, 1, math.huge) then return node end
  if typing.within(divisor, -math.huge, -1) then return node end
  return tree.guard(node, "$2 != 0", scope:site(at, "integer division by zero"))
end

local function exponent_of_two(node)
  for exponent = 0, 52 do
    if node.op == "constant" and node.value == 2 ^ exponent then return exponent end
  end
  return nil
end

local function division_template(operator, left, right)
  local exponent = exponent_of_two(right)
  if exponent and not right.effects then
    return operator == "%" and ("$1 & %dLL"):format(right.value - 1) or "$1 >> " .. exponent
  end
  local natural = typing.within(left, 0, math.huge) and typing.within(right, 0, math.huge)
  if natural or not left.type.signed then return operator == "%" and "$1 % $2" or "$1 / $2" end
  return operator == "%" and "ms_modulo_i64(@1, @2)" or "ms_floor_divide_i64(@1, @2)"
end

local function dividing(scope, at, operator, left, right)
  local node = primitive(left.type, division_template(operator, left, right), left, right)
  if typing.within(right, 1, math.huge) then
    if operator == "%" then return tree.bound(node, 0, select(2, range(right)) - 1) end
    return tree.bound(node, corners(operator, left, right))
  end
  return arithmetic.nonzero_divisor(scope, at, node)
end

local INTEGER_OPERATORS = {
  ["+"] = wrapping,
  ["-"] = wrapping,
  ["*"] = wrapping,
  ["//"] = dividing,
  ["%"] = dividing,
}
local FLOAT_HELPERS = { ["//"] = "floor_divide", ["%"] = "modulo", ["^"] = "power" }

local function float_operation(operator, left, right)
  local T, helper = left.type, FLOAT_HELPERS[operator]
  local template = helper and ("ms_%s_%s(@1, @2)"):format(helper, T.name)
  return primitive(T, template or ("$1 %s $2"):format(operator), left, right)
end

local function complex_operation(scope, at, operator, left, right)
  if FLOAT_HELPERS[operator] then
    scope:refuse(at, "complex numbers have + - * and /, but not '%s'", operator)
  end
  local T = typing.arithmetic(left.type, right.type)
  local function made(parts, first, second)
    local template = ("MS_MAKE(ms_%s, %s)"):format(T.name, (parts:gsub("%?", operator)))
    return primitive(T, template, convert(left, first), convert(right, second))
  end
  -- A real scales each part, so that an infinite part does not meet a zero.
  if right.type.kind ~= "complex" and (operator == "*" or operator == "/") then
    return made("$1.re ? $2, $1.im ? $2", T, T.element)
  end
  if left.type.kind ~= "complex" and operator == "*" then
    return made("$1 * $2.re, $1 * $2.im", T.element, T)
  end
  if operator == "+" or operator == "-" then return made("$1.re ? $2.re, $1.im ? $2.im", T, T) end
  local template = ("ms_%s_%s(@1, @2)"):format(operator == "*" and "multiply" or "divide", T.name)
  return primitive(T, template, convert(left, T), convert(right, T))
end

---`+ - * / // % ^`
---@param scope Scope
---@param at ms.Position
---@param operator string
---@param left Expression
---@param right Expression
---@return Expression
function arithmetic.binary(scope, at, operator, left, right)
  for _, operand in ipairs { left, right } do
    if not typing.is_number(operand.type) then
      scope:expected(at, ("a number for '%s'"):format(operator), operand)
    end
  end
  local T = typing.arithmetic(left.type, right.type)
  if T.kind == "complex" then return complex_operation(scope, at, operator, left, right) end
  if not INTEGER_OPERATORS[operator] then T = typing.floating(left.type, right.type) end
  left, right = convert(left, T), convert(right, T)
  local node = T.kind == "float" and float_operation(operator, left, right)
    or INTEGER_OPERATORS[operator](scope, at, operator, left, right)
  node = folded(operator, node, left, right)
  -- What depends on constant loops alone is folded when they are unrolled.
  local is_routine = FLOAT_HELPERS[operator] and not exponent_of_two(right)
  if is_routine and not (left.sweeps and right.sweeps) then scope:count_routine(node) end
  return node
end

local function natural_bound(node)
  return typing.within(node, 0, math.huge) and select(2, range(node)) or math.huge
end

local function shift(operator, T, left, right)
  local template = "ms_shift_" .. (operator == "<<" and "left" or "right") .. "(@1, @2)"
  if typing.within(right, 0, 63) then template = ("$1 %s $2"):format(operator) end
  if T.signed then template = "(ms_i64)(" .. template .. ")" end
  local node = primitive(T, template, convert(left, types.u64), convert(right, types.i64))
  if not typing.within(right, 0, 63) then return node end
  local least, most = range(right)
  if operator == "<<" then return tree.bound(node, 0, natural_bound(left) * 2 ^ most) end
  local bound = natural_bound(left)
  return tree.bound(
    node,
    0,
    bound < math.huge and math.floor(bound / 2 ^ least) or 2 ^ (64 - least) - 1
  )
end

---`& | ~ << >>`
---@param scope Scope
---@param at ms.Position
---@param operator string
---@param left Expression
---@param right Expression
---@return Expression
function arithmetic.bitwise(scope, at, operator, left, right)
  local user = ("'%s'"):format(operator)
  left, right =
    arithmetic.integer(scope, at, left, user), arithmetic.integer(scope, at, right, user)
  local T = typing.arithmetic(left.type, right.type)
  if #operator == 2 then return folded(operator, shift(operator, T, left, right), left, right) end
  local template = ("$1 %s $2"):format(operator == "~" and "^" or operator)
  local node = primitive(T, template, convert(left, T), convert(right, T))
  local first, second = natural_bound(left), natural_bound(right)
  return tree.bound(node, 0, operator == "&" and math.min(first, second) or first + second)
end

---@param scope Scope
---@param at ms.Position
---@param operand Expression
---@return Expression
function arithmetic.negate(scope, at, operand)
  local T = typing.as_read(operand.type)
  if not typing.is_number(T) then scope:expected(at, "a number for '-'", operand) end
  if T.kind == "integer" then return arithmetic.binary(scope, at, "-", tree.integer(0), operand) end
  if T.kind == "complex" then
    return primitive(T, ("MS_MAKE(ms_%s, -$1.re, -$1.im)"):format(T.name), operand)
  end
  if is_known(operand) then return tree.after({ operand }, tree.constant(T, -operand.value)) end
  return primitive(T, "-$1", convert(operand, T))
end

return arithmetic
