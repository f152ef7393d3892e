-- Reaches every GPU kernel and way of moving data in few, small launches, for compute-sanitizer.
-- Each result is compared with the CPU device's.
--
-- usage: moonstride kernel_paths.lua [SHARE SHARES]   does every SHARESth case, from SHARE
local ms = require "moonstride"

local SHARE, SHARES = tonumber(arg[1] or 1), tonumber(arg[2] or 1)
-- Several groups of tiles when those are small, and a few tiles otherwise.
local LONG = 40003

local Affine = ms.struct { { "gain", ms.u32 }, { "bias", ms.u32 } }
local Triple, Wide = ms.vector(ms.u32, 3), ms.vector(ms.u64, 9)
local Largest = ms.vector(ms.u64, 128)

local NOISE = ms.random(2 ^ 20, ms.u8, { device = "cpu", seed = 7 })

-- Uploaded, so that the GPU runs only the kernels under test.
local function data(device, shape, T)
  local size = ms.zeros(shape, ms.u8, { device = "cpu" }).size
  return ms.frombytes(NOISE:slice(1, 1, size * T.size):tobytes(), T, {
    shape = shape,
    device = device,
  })
end

local function flags(device, length)
  return ms.map("a < 3", data("cpu", length, ms.u8)):to(device)
end

local function sum(x, options)
  options = options or {}
  options.type, options.check = x.type, false
  return ms.scan(ms.ops.add, x, options)
end

local cases = {}

local function case(name, body) cases[#cases + 1] = { name = name, body = body } end

case("a long row", function(device) return sum(data(device, LONG, ms.u32)) end)

-- With small tiles, there are more than a card can hold, so that each block takes several.
local VERY_LONG = os.getenv("MS_EMULATOR_ARCHITECTURE") and LONG or 700001

case("a very long row", function(device)
  return sum(ms.full(VERY_LONG, 3, ms.u64, { device = device }))
end)

case("a very long row, mirrored and shifted", function(device)
  return sum(ms.full(VERY_LONG, 3, ms.u64, { device = device }), { reverse = true })
end)

case("a very long row into a wider type, backwards", function(device)
  return ms.cumsum(ms.full(VERY_LONG, 3, ms.u8, { device = device }), { reverse = true })
end)

case("long rows of bytes, reduced", function(device)
  return ms.sum(data(device, { 5, LONG }, ms.u8), { axis = 2 })
end)

case("a reduction in panels, of sequences end to end", function(device)
  return ms.sum(data(device, { 5, 1301, 19 }, ms.u32), { axis = 2 })
end)

case("bytes mirrored on their way in alone", function(device)
  return sum(data(device, 4 * LONG + 4, ms.u8):flip(1))
end)

case("bytes at an offset, in place", function(device)
  local x = data(device, 4 * LONG, ms.u8):slice(1, 2, -1)
  return sum(x, { out = x })
end)

case("a strided row, backwards and exclusive", function(device)
  return sum(data(device, LONG, ms.u64):slice(1, 1, -1, 2), { reverse = true, exclusive = true })
end)

case("a struct, with the check and final", function(device)
  local function compose(p, q) return Affine(p.gain * q.gain, p.bias * q.gain + q.bias) end
  return ms.scan(compose, data(device, LONG, Affine), { final = true })
end)

case("floats, fused, with a lookup table", function(device)
  local lookup = ms.array({ 1, 2, 0, 3 }, ms.f32, { device = device })
  return ms.scan(ms.ops.add, data(device, LONG, ms.u16), {
    before = function(x) return lookup[x % 4 + 1] end,
    after = function(total) return ms.f64(total) end,
  })
end)

case("wide totals", function(device) return sum(data(device, 5003, Wide)) end)
case("the largest element", function(device) return sum(data(device, 131, Largest)) end)

case("large elements, from a value", function(device)
  return sum(data(device, { 301, 3 }, Wide), { axis = 1, init = Wide(1, 2, 3, 4, 5, 6, 7, 8, 9) })
end)

case("a few columns of signed bytes that are compared", function(device)
  return ms.scan("b < -100 and b or a", data(device, { LONG, 7 }, ms.i8), { axis = 1 })
end)

case("sequences of three bytes", function(device)
  return sum(data(device, { 2001, 3, 11 }, ms.u8), { axis = 2 })
end)

case("elements too large to stage", function(device)
  local inputs = {}
  for position = 1, 8 do inputs[position] = data(device, 300, Largest) end
  return ms.scan(ms.ops.max, inputs, { before = "a[1] ~ h[128]" })
end)

case("short rows, with an init each", function(device)
  return sum(data(device, { 1201, 33 }, ms.u32), { axis = 2, init = data(device, 1201, ms.u32) })
end)

case("short sequences of unaligned bytes, backwards and in place", function(device)
  local x = data(device, { 1201, 7, 5 }, ms.u8)
  return sum(x, { axis = 2, reverse = true, out = x })
end)

case("short sequences, reduced by several threads each", function(device)
  return ms.reduce(ms.ops.add, data(device, { 301, 333 }, ms.u16), { axis = 2 })
end)

case("narrow rows of bytes, backwards", function(device)
  return sum(data(device, { LONG, 3 }, ms.u8), { axis = 1, reverse = true })
end)

case("a slice of rows of bytes", function(device)
  return sum(data(device, { 1601, 103 }, ms.u8):slice(2, 2, -2), { axis = 2 })
end)

case("rows that fit tiles", function(device)
  return sum(data(device, { 601, 64 }, ms.u32), { axis = 2 })
end)

case("a batch of long rows", function(device)
  return sum(data(device, { 2, 2 * LONG + 10 }, ms.u32), { axis = 2 })
end)

case("few columns", function(device)
  return sum(data(device, { 9001, 3 }, ms.u32), { axis = 1 })
end)

case("many columns", function(device)
  return sum(data(device, { 2203, 36 }, ms.u32), { axis = 1 })
end)

case("padded runs in one piece", function(device)
  return sum(data(device, { 3001, 4 }, ms.vector(ms.u32, 4)), { axis = 1 })
end)

case("padded runs in strips, of sequences side by side", function(device)
  return sum(data(device, { 2, 1701, 9 }, ms.vector(ms.u64, 4)), { axis = 2 })
end)

case("overlapping strips", function(device)
  return sum(data(device, { 601, 259 }, ms.u32), { axis = 1 })
end)

case("few rows of padded elements", function(device)
  return sum(data(device, { 13, 1030 }, ms.vector(ms.u64, 8)), { axis = 1 })
end)

case("unaligned rows of bytes, backwards and in place", function(device)
  local x = data(device, { 903, 501 }, ms.u8)
  return sum(x, { axis = 1, reverse = true, out = x })
end)

case("a slice of unaligned rows", function(device)
  return sum(data(device, { 903, 505 }, ms.u8):slice(2, 3, -1), { axis = 1 })
end)

case("strips of an odd size of element", function(device)
  return sum(data(device, { 601, 131 }, ms.vector(ms.u8, 7)), { axis = 1 })
end)

-- Each block of a pipeline is to take more panels than it has room for.
local PIPED = (os.getenv("MOONSTRIDE_TUNING") or ""):find "pipeline"
  and not os.getenv("MS_EMULATOR_ARCHITECTURE")

for _, columns in ipairs { 133, 501 } do
  case(("many panels of %d bytes a row"):format(columns), function(device)
    local rows = math.floor((PIPED and 1.2e7 or 3e5) / columns)
    return sum(ms.full({ rows, columns }, 3, ms.u8, { device = device }), { axis = 1 })
  end)
end

case("strips from top to bottom", function(device)
  local columns = os.getenv("MS_EMULATOR_ARCHITECTURE") and 1501 or 40001
  return sum(ms.full({ 75, columns }, 3, ms.u32, { device = device }), { axis = 1 })
end)

case("whole rows from top to bottom", function(device)
  local sequences = os.getenv("MS_EMULATOR_ARCHITECTURE") and 37 or 1101
  local x = ms.full({ sequences, 401, 3 * 21 }, 3, ms.u8, { device = device })
  return sum(x:reshape { sequences, 401, 21, 3 }:view(ms.vector(ms.u8, 3)), { axis = 2 })
end)

case("a gain by step", function(device)
  local function scale(columns)
    local inputs = { data(device, { 1501, columns }, ms.u32), data(device, { 1501, 1 }, ms.u32) }
    return ms.scan(ms.ops.add, inputs, { axis = 1, before = "a * b", type = ms.u32 })
  end
  return scale(133), scale(3)
end)

case("a few unaligned rows", function(device)
  return sum(data(device, { 3, 50001 }, ms.u16), { axis = 1 })
end)

case("a middle axis, into Fortran order", function(device)
  local shape = { 2, 701, 37 }
  local out = ms.zeros(shape, ms.u16, { device = device, order = "F" })
  return sum(data(device, shape, ms.u16), { axis = 2, out = out })
end)

case("rows, into Fortran order", function(device)
  local out = ms.zeros({ 77, 901 }, ms.u32, { device = device, order = "F" })
  return sum(data(device, out.shape, ms.u32), { axis = 2, out = out })
end)

case("panels of a wider result", function(device)
  return ms.scan(ms.ops.add, data(device, { 1501, 200 }, ms.u8), { axis = 1, type = ms.u32 })
end)

case("a wider result, from warps that overlap", function(device)
  return ms.scan(ms.ops.add, data(device, { 1501, 201 }, ms.u8), { axis = 1 })
end)

case("staggered threads, in sequences that are cut alike", function(device)
  return sum(data(device, { 31, 29, 17 }, ms.vector(ms.u8, 43)), { axis = 2 })
end)

case("serial", function(device) return sum(data(device, { 13, 1028 }, ms.u32), { axis = 1 }) end)

case("a reduction of sequences side by side", function(device)
  local sequences = os.getenv("MS_EMULATOR_ARCHITECTURE") and 9 or 151
  local x = ms.full({ sequences, 19, 1000 }, 3, ms.u32, { device = device })
  return ms.reduce(ms.ops.add, x, { axis = 2 })
end)

case("a reduction of ragged rows of bytes", function(device)
  local sequences = os.getenv("MS_EMULATOR_ARCHITECTURE") and 17 or 541
  local x = ms.full({ sequences, 27, 1001 }, 3, ms.u8, { device = device })
  return ms.reduce(ms.ops.add, x, { axis = 2 })
end)

case("a reduction of a few ragged rows", function(device)
  return ms.reduce(ms.ops.max, data(device, { 17, 5003 }, ms.u8), { axis = 1 })
end)

case("fewer such rows, in strips", function(device)
  local x = data(device, { 3, 3, 20003 }, ms.u8)
  return ms.reduce(ms.ops.max, x, { axis = 2 }), ms.sum(x, { axis = 2, reverse = true })
end)

case("a reduction in tall tiles", function(device)
  local rows = os.getenv("MS_EMULATOR_ARCHITECTURE") and 1501 or 40001
  return ms.sum(ms.full({ rows, 2503 }, 3, ms.u8, { device = device }), { axis = 1, type = ms.u8 })
end)

case("odd rows of bytes, as words in one stage", function(device)
  return sum(data(device, { 601, 127 }, ms.u8), { axis = 2, reverse = true })
end)

case("rows of three bytes, with sequences ahead of their neighbours", function(device)
  return ms.scan(ms.ops.max, data(device, { 201, 128, 3 }, ms.i8), { axis = 2, reverse = true })
end)

case("panels of rows that are shorter than a chunk", function(device)
  return ms.sum(data(device, { 60001, 9 }, ms.u8), { axis = 1 })
end)

local function rows_in_a_tile(shape)
  local plan = ms.explain(ms.sum, ms.zeros(shape, ms.u8), { axis = 2 }).plan
  return tonumber(plan:match "tiles of (%d+) rows")
end

-- Sequences of 9 bytes a row that lie end to end, and leave one row for the last panel. The chunk
-- that holds the end of the panel before then reaches past the end of the array.
local function shape_with_one_row_left()
  local probe = { 9, math.floor(rows_in_a_tile { 1, 99999, 9 } * 1.5), 9 }
  local rows = rows_in_a_tile(probe)
  for sequences = 2, 99 do
    for length = rows + 1, 2 * rows - 1 do
      local bytes = sequences * length * 9
      if sequences * length % rows == 1 and bytes % 16 > 9 then return { sequences, length, 9 } end
    end
  end
  return probe -- with such a tuning, panels end at chunks
end

case("such panels, the last of them one row", function(device)
  return ms.sum(ms.full(shape_with_one_row_left(), 3, ms.u8, { device = device }), { axis = 2 })
end)

local function chosen(verb, shape, size)
  return function(device)
    return verb("b[1] < 9 and b or a", data(device, shape, ms.vector(ms.u8, size)), { axis = 2 })
  end
end

case("a row of elements in words", chosen(ms.scan, { 2, LONG }, 7))
case("packs in words, cut short", chosen(ms.scan, { 1, 601, 133 }, 5))
case("strips of packs in words", chosen(ms.scan, { 1, 301, 601 }, 5))
case("lone elements in words", chosen(ms.scan, { 1, 4001, 37 }, 7))
case("short rows of elements in words, reduced", chosen(ms.reduce, { 999, 17 }, 19))
case("results of an odd size, from panels", chosen(ms.reduce, { 3, 41, 301 }, 19))

case("strips of signed bytes, the last of which starts early", function(device)
  return ms.reduce(ms.ops.add, data(device, { 2, 7, 30001 }, ms.i8), { axis = 2 })
end)

case("a reduction of odd rows of bytes", function(device)
  return ms.reduce(ms.ops.add, data(device, { 601, 127 }, ms.u8), { axis = 2 })
end)

case("patches, into Fortran order", function(device)
  local shape = { os.getenv("MS_EMULATOR_ARCHITECTURE") and 132 or 4100, 9, 35 }
  local out = ms.zeros(shape, ms.u32, { device = device, order = "F" })
  return sum(ms.full(shape, 3, ms.u32, { device = device }), { axis = 2, out = out })
end)

case("ragged rows of bytes in one piece", function(device)
  return sum(data(device, { 1501, 133 }, ms.u8), { axis = 1 })
end)

case("rows of 64 bytes", function(device) return sum(data(device, 5003, ms.vector(ms.u32, 16))) end)

case("segments", function(device)
  return sum(data(device, LONG, ms.u32), { heads = flags(device, LONG) })
end)

case("reduce", function(device)
  return ms.reduce(ms.ops.max, data(device, { 2, LONG }, ms.u32), { axis = 2 })
end)

case("reduce by key", function(device)
  return ms.reduce(ms.ops.add, data(device, LONG, ms.u16), { keys = flags(device, LONG) })
end)

case("reduce by key, with totals partly in the input's place", function(device)
  return ms.reduce(ms.ops.add, data(device, LONG, ms.u32), { keys = flags(device, LONG) })
end)

case("filter", function(device)
  return ms.filter("a % 3 == 0", { data(device, LONG, ms.u32), ms.index(1) })
end)

case("a filter that fills its lists", function(device)
  return ms.filter("a > 3", data(device, 4 * LONG, ms.u8))
end)

case("map", function(device)
  local x = data(device, 5003, ms.u32)
  return x + x, x:flip(1) + x
end)

case("staged map", function(device)
  local function turn(v) return Triple(v[3], v[1], v[2]) end
  local x = data(device, 5003, Triple)
  return ms.map(turn, x), ms.map(turn, x:slice(1, 2, -1))
end)

case("transposing map", function(device)
  return data(device, { 131, 67 }, ms.u32):transpose():clone { order = "C" }
end)

case("foreach, and a fault", function(device)
  local x = ms.zeros(1001, ms.i32, { device = device })
  local function write(i) x[i] = i end
  assert(not pcall(function() ms.foreach(1002, write) ms.sync() end))
  ms.foreach(1001, write)
  return x
end)

for number = SHARE, #cases, SHARES do
  local name, body = cases[number].name, cases[number].body
  local expected, actual = { body "cpu" }, { body(ms.device()) }
  for position, array in ipairs(expected) do
    assert(array:tobytes() == actual[position]:tobytes(), name .. ": the devices disagree")
  end
end
print "all agree"
