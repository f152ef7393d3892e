-- The rules of typed numbers: weak types, what arithmetic gives, and what holds two values.

local codec = require "moonstride.codec"
local types = require "moonstride.types"

local typing = {}

---An element type, or one that only the compiler has: a weak number; a place in a captured "array",
---"list" or "record"; a "table" constructor that awaits its type; or what is "static".
---@alias KernelType table

local function weak(id, concrete, name)
  return {
    id = id,
    kind = concrete.kind,
    name = concrete.name,
    size = 8,
    align = 8,
    bits = 64,
    signed = concrete.signed,
    weak = true,
    concrete = concrete,
    description = name,
  }
end

typing.INTEGER = weak("integer", types.i64, "an integer")
typing.FLOAT = weak("float", types.f64, "a float")
---A whole number captured on LuaJIT, which its author may have meant as a float.
typing.WHOLE = weak("whole", types.i64, "an integer")
typing.STATIC = { id = "static", kind = "static" }
typing.TABLE = { id = "table", kind = "table", description = "a table constructor" }

---Integers below this are exact on both Luas; the compiler computes with no others.
typing.EXACT = 2 ^ 53

local math_type = rawget(math, "type")

---The type of a captured number; nil for anything else.
---@param value any
---@return KernelType?
function typing.of_number(value)
  if type(value) == "number" then
    if math_type then return math_type(value) == "integer" and typing.INTEGER or typing.FLOAT end
    local whole = value % 1 == 0 and math.abs(value) < typing.EXACT and 1 / value ~= -math.huge
    return whole and typing.WHOLE or typing.FLOAT
  end
  if not codec.is_integer(value) then return nil end
  return tostring(value):find("ULL$") and types.u64 or typing.INTEGER
end

---@param T KernelType
---@return boolean
function typing.is_real(T)
  return T.kind == "integer" or T.kind == "float"
end

---@param T KernelType
---@return boolean
function typing.is_number(T)
  return typing.is_real(T) or T.kind == "complex"
end

---@param T KernelType
---@return boolean
function typing.is_composite(T)
  return T.kind == "vector" or T.kind == "struct"
end

---The parts of a struct, a vector or a complex number, in order.
---@param T KernelType
---@return {name: any, type: moonstride.Type}[]
function typing.parts_of(T)
  if T.kind == "complex" then
    return { { name = "re", type = T.element }, { name = "im", type = T.element } }
  end
  if T.fields then return T.fields end
  local parts = {}
  for index = 1, T.length do
    parts[index] = { name = index, type = T.element }
  end
  return parts
end

---Whether an array could hold it.
---@param T KernelType
---@return boolean
function typing.is_element(T)
  return T.kind == "bool" or typing.is_number(T) or typing.is_composite(T)
end

---@param T KernelType
---@return boolean
function typing.is_half(T)
  return T.kind == "float" and T.bits == 16
end

---The type that a stored value is read as.
---@param T KernelType
---@return KernelType
function typing.as_read(T)
  return typing.is_half(T) and types.f32 or T
end

---@param T KernelType
---@return string
function typing.describe(T)
  return T.description or (T.kind == "bool" and "a boolean" or tostring(T))
end

---The bounds of an integer type of at most 32 bits.
---@param T KernelType
---@return number?, number?
function typing.limits(T)
  if T.kind ~= "integer" or T.bits == 64 then return nil end
  if T.signed then return -2 ^ (T.bits - 1), 2 ^ (T.bits - 1) - 1 end
  return 0, 2 ^ T.bits - 1
end

---What is known of an integer's bounds.
---@param value Typed
---@return number? low
---@return any high a number if `low` is
function typing.range(value)
  if value.low then return value.low, value.high end
  return typing.limits(value.type)
end

---Whether an integer is known to lie between two bounds.
---@param value Typed
---@param lowest number
---@param highest number
---@return boolean
function typing.within(value, lowest, highest)
  local low, high = typing.range(value)
  return low ~= nil and low >= lowest and high <= highest
end

---Whether an integer is known to keep its value in the integer type `T`.
---@param value Typed
---@param T KernelType
---@return boolean
function typing.fits(value, T)
  local lowest, highest = typing.limits(T)
  return typing.within(value, lowest or (T.signed and -math.huge or 0), highest or math.huge)
end

---The type in which two integers of type `T` are put in order: unsigned if they allow it, and no
---wider than they need. Signed order can cost a GPU more (see `MS_GUARD_ORDER` in the prelude).
---@param T KernelType
---@param left Typed
---@param right Typed
---@return KernelType
function typing.ordering(T, left, right)
  for _, candidate in ipairs { types.u32, types.i32, types.u64 } do
    if typing.fits(left, candidate) and typing.fits(right, candidate) then return candidate end
  end
  return T.signed and types.i64 or types.u64
end

---Whether a number is finite, but too large for a float type that rounds `limit` to infinity.
---@param value any
---@param limit number
---@return boolean
function typing.overflows(value, limit)
  local magnitude = math.abs(tonumber(value) * 1.0)
  return magnitude >= limit and magnitude < math.huge
end

local function either(left, right, T)
  return left.id == T.id or right.id == T.id
end

---The type in which two reals are divided.
---@param left KernelType
---@param right KernelType
---@return KernelType
function typing.floating(left, right)
  left, right = typing.as_read(left), typing.as_read(right)
  if left.weak and right.weak then return typing.FLOAT end
  if either(left, right, types.f32) and not either(left, right, types.f64) then return types.f32 end
  return types.f64
end

---The type in which two numbers are added.
---@param left KernelType
---@param right KernelType
---@return KernelType
function typing.arithmetic(left, right)
  if left.kind == "complex" or right.kind == "complex" then
    local part = typing.floating(left.element or left, right.element or right)
    return part.bits == 32 and types.c64 or types.c128
  end
  if left.kind == "float" or right.kind == "float" then return typing.floating(left, right) end
  if left.weak and right.weak then
    return either(left, right, typing.WHOLE) and typing.WHOLE or typing.INTEGER
  end
  return either(left, right, types.u64) and types.u64 or types.i64
end

local SIGNED = { types.i8, types.i16, types.i32 }

local function join_integers(left, right)
  if not left.type.weak and typing.fits(right, left.type) then return left.type end
  if not right.type.weak and typing.fits(left, right.type) then return right.type end
  if not (left.type.weak or right.type.weak) then
    for _, T in ipairs(SIGNED) do
      if typing.fits({ type = left.type }, T) and typing.fits({ type = right.type }, T) then
        return T
      end
    end
  end
  return typing.arithmetic(left.type, right.type)
end

-- What is known of a typed value's bounds never decides a type.
local function by_type_alone(value)
  return value.type.weak and value or { type = value.type }
end

local function join_types(left, right)
  local first, second = left.type, right.type
  if first.id == second.id then return first end
  if not (typing.is_number(first) and typing.is_number(second)) then return nil end
  if first.kind == "integer" and second.kind == "integer" then
    return join_integers(by_type_alone(left), by_type_alone(right))
  end
  if typing.is_half(first) and second.weak and typing.within(right, -256, 256) then return first end
  if typing.is_half(second) and first.weak and typing.within(left, -256, 256) then return second end
  return typing.arithmetic(first, second)
end

---The type, and bounds, that hold either value; nil if there is none.
---@param left Typed
---@param right Typed
---@return Typed?
function typing.join(left, right)
  local T = join_types(left, right)
  if not T then return nil end
  local joined = { type = T }
  local left_low, left_high = typing.range(left)
  local right_low, right_high = typing.range(right)
  if left_low and right_low and (T.signed or math.min(left_low, right_low) >= 0) then
    joined.low, joined.high = math.min(left_low, right_low), math.max(left_high, right_high)
  end
  return joined
end

return typing
