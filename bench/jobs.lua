-- Everyday calls besides a plain sum, for the sweep. Each job makes its arrays in a given shape,
-- and gives a verb and its arguments. The data is small whole numbers, so devices agree exactly.
local ms = require "moonstride"

local f16, f32, f64, i32, u8 = ms.f16, ms.f32, ms.f64, ms.i32, ms.u8
local add = ms.ops.add

local Affine = ms.struct { { "gain", f32 }, { "bias", f32 } }
local Best = ms.struct { { "value", f32 }, { "place", ms.i64 } }

local jobs = {}

---@param weight integer bytes moved for each element, roughly
---@param make fun(data: fun(T: table, below: integer?, shape: integer[]?): table, shape: integer[],
---axis: integer): ...
local function job(group, name, weight, make)
  jobs[#jobs + 1] = { group = group, name = name, weight = weight, make = make }
end

local function scan(name, T, options)
  job("scans", name, T.size + (options.type or T).size, function(data, _, axis)
    return ms.scan, add, data(T), { axis = axis, type = options.type, reverse = options.reverse }
  end)
end

scan("`f32`", f32, {})
scan("`f32`, reversed", f32, { reverse = true })
scan("`f16`", f16, { type = f16 })
scan("`f16`, reversed", f16, { type = f16, reverse = true })
scan("`u8`", u8, { type = u8 })
scan("`bf16` to `f32`", ms.bf16, { type = f32 })
scan("`u8` to `u32`", u8, { type = ms.u32 })
scan("`u8` to `i64`", u8, { type = ms.i64 })

job("scans", "`f32` by keys", 12, function(data, _, axis)
  return ms.scan, add, data(f32), { axis = axis, keys = data(i32, 2) }
end)

-- The last column of a larger array is left out, though it counts as read.
for _, T in ipairs { f32, f16 } do
  job("scans", ("`%s`, of a slice"):format(T.name), 2 * T.size, function(data, shape, axis)
    local wider = {}
    for other, extent in ipairs(shape) do wider[other] = extent end
    wider[#shape] = shape[#shape] + 1
    return ms.scan, add, data(T, 2, wider):slice(#shape, 1, -2), { axis = axis, type = T }
  end)
end

for _, T in ipairs { f32, u8 } do
  job("scans", ("`%s`, into another order"):format(T.name), 2 * T.size, function(data, shape, axis)
    local x = data(T, 2)
    local out = ms.zeros(shape, T, { device = x.device, order = "F" })
    return ms.scan, add, x, { axis = axis, type = T, out = out }
  end)
end

local function recurrence(name, keeps)
  job("scans", name, 8, function(data, shape, axis)
    local extents = {}
    for other, extent in ipairs(shape) do extents[other] = keeps(other, axis) and extent or 1 end
    return ms.scan, ms.ops.affine, { data(f32, 2, extents), data(f32) }, {
      axis = axis,
      before = function(gain, bias) return Affine(gain, bias) end,
      after = "a.bias",
    }
  end)
end

recurrence("h = a·h + b, a by column", function(other, axis) return other > axis end)
recurrence("h = a·h + b, a by step", function(other, axis) return other == axis end)

for _, T in ipairs { f64, f32, f16, i32, u8 } do
  job("reductions", ("sum of `%s`"):format(T.name), T.size, function(data, _, axis)
    return ms.reduce, add, data(T), { axis = axis }
  end)
end

job("reductions", "max of `u8`", 1, function(data, _, axis)
  return ms.reduce, ms.ops.max, data(u8, 256), { axis = axis }
end)

local function argmax(verb)
  local function better(p, q) return q.value > p.value and q or p end
  return function(data, _, axis)
    return verb, better, { data(f32, 1000), ms.index(axis) }, {
      axis = axis,
      before = function(value, place) return Best(value, place) end,
      after = "a.place",
    }
  end
end

job("reductions", "argmax of `f32`", 4, argmax(ms.reduce))
job("reductions", "count of flags", 1, function(data, _, axis)
  return ms.reduce, add, data(ms.bool), { axis = axis }
end)

local function operator(name, op, T, result, options)
  job("operators", name, T.size + result.size, function(data, _, axis)
    local given = { axis = axis }
    for key, value in pairs(options or {}) do given[key] = value end
    return ms.scan, op, data(T, 100), given
  end)
end

operator("count of flags", add, ms.bool, ms.i64)
operator("the same, reversed", add, ms.bool, ms.i64, { reverse = true })
operator("exclusive sum of `i32`", add, i32, ms.i64, { exclusive = true })
operator("sum of `f32` in `f64`", add, f32, f64, { type = f64 })
operator("max of `i8`", ms.ops.max, ms.i8, ms.i8)
operator("max of `f16`", ms.ops.max, f16, f32)
operator("the last `f32` that is not 0", "b ~= 0 and b or a", f32, f32)
operator("whether inside quotes", "a ~= b", u8, ms.bool, { before = "a == 34" })
operator("depth of brackets", add, u8, i32,
  { type = i32, before = "a == 40 and 1 or a == 41 and -1 or 0" })
job("operators", "argmax of `f32`", 12, argmax(ms.scan))

-- These take one axis, and in its place one in how many elements gives a result.
for _, T in ipairs { f64, f32, f16, u8 } do
  job("compactions", ("filter `%s`"):format(T.name), 2 * T.size, function(data, _, rarity)
    return ms.filter, "a == 0", data(T, rarity)
  end)
end

job("compactions", "positions of flags", 4, function(data, _, rarity)
  return ms.filter, "a == 0", { data(u8, rarity), ms.index(1) }
end)

for _, T in ipairs { f32, i32 } do
  job("compactions", ("sum of `%s` by key"):format(T.name), 8, function(data, _, rarity)
    local keys = data(i32, rarity)
    ms.scan(add, keys, { type = i32, before = "a == 0 and 1 or 0", out = keys })
    return ms.reduce, add, data(T), { keys = keys }
  end)
end

-- These take two axes.
for _, T in ipairs { f32, f16, u8 } do
  for axis, name in ipairs { "row", "column" } do
    job("maps", ("`%s` times a gain by %s"):format(T.name, name), 2 * T.size, function(data, shape)
      return ms.map, "a * b", { data(T), data(T, 2, axis == 1 and { shape[1], 1 } or { shape[2] }) }
    end)
  end
  job("maps", ("`%s` plus a transposed array"):format(T.name), 3 * T.size, function(data, shape)
    return ms.map, "a + b", { data(T), data(T, 2, { shape[2], shape[1] }):transpose() }
  end)
end

return jobs
