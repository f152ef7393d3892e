-- Varies by: device
-- Small arrays, whose kernel is quick to compile.
local ms = require "moonstride"
local paths = require "spec.plans.paths"
local support = require "spec.support"

local scan = paths.scan
local u8, u16, u32 = ms.u8, ms.u16, ms.u32
local SMALL = "kernel for small arrays"

local THREADS, SHORTEST_RUN, LONGEST_RUN = 256, 5, 17
local TILE = THREADS * SHORTEST_RUN
-- Enough for several tiles on the emulator, and for over a hundred on a card.
local MANY = support.emulated and 7 * TILE + 3 or 131 * TILE + 3

describe("a small array", function()
  local case = paths.declarer_of(SMALL, it, pending)

  for _, length in ipairs { 1, SHORTEST_RUN + 1, TILE - 1, TILE, TILE + 1, 2 * TILE, MANY } do
    case(("is scanned at a length of %d"):format(length), {},
      scan(u32, { length }, { final = true, init = 77, exclusive = true }))
  end
  case("has longer runs when tiles run out", { "tiles of [2-4]%d%d%d rows" },
    scan(u32, { 3 * MANY }))

  -- Sequences start inside a tile, at its first row, and several tiles above.
  for _, length in ipairs { 301, TILE, TILE + 1, 3 * TILE - 1 } do
    local shape = { math.floor(MANY / length), length }
    case(("holds sequences of %d end to end"):format(length), {},
      scan(u32, shape, { axis = 2, final = true }))
  end
  case("is reduced", {}, function(maker)
    return ms.reduce, paths.operator(u32), maker:view(u32, { 1, MANY }), { axis = 2, type = u32 }
  end)
  case("restarts at segments that span tiles", { "tails:" }, function(maker)
    local verb, f, x, options = scan(u32, { MANY }, { reverse = true })(maker)
    options.heads = maker:flags(MANY, 2 * TILE)
    return verb, f, x, options
  end)
  case("knows positions", { "x2:.*repeated" }, function(maker)
    local inputs = { maker:view(u16, { 7, 1001 }), ms.index(2), maker:view(u32, { 1001 }) }
    return ms.scan, paths.operator(u32), inputs, { axis = 2, before = "ms.u32(a * b + c)" }
  end)
  case("shows the operator only real elements", {}, function(maker)
    return ms.scan, "a // a * b", maker:view(u32, { 2 * TILE + 7 }), { before = "ms.u32(a | 1)" }
  end)

  case("moves bytes in chunks, backwards and in place", { "x0:.*chunks.*mirrored" },
    scan(u8, { MANY }, { reverse = true, from = "out", to = { skip = 5 } }))
  case("moves bytes that are aligned in two ways", { "x0:.*chunks", "y0:.*chunks" },
    scan(ms.vector(u8, 3), { MANY }, { from = { skip = 1 }, to = { skip = 6 } }))
  case("moves stepped views by elements", { "x0:.*2 bytes at a time", "y0:.*2 bytes at a time" },
    scan(u16, { MANY }, { from = { strides = { 3 } }, to = { strides = { 2 } } }))
  case("takes the columns of a tiny one as more sequences", { "in sequences of 201" },
    scan(u32, { 3, 201, 5 }, { axis = 2, reverse = true, final = true }))
  case("holds large elements", {}, scan(ms.vector(u32, 9), { 1301 }, { final = true }))
end)

describe("a plan", function()
  local function is_small(shape, T)
    local x, options = ms.zeros(shape, T, { device = "cpu" }), { axis = 1, architecture = 90 }
    return ms.explain(ms.scan, ms.ops.add, x, options).plan:find(SMALL) ~= nil
  end

  it("leaves long rows and very large elements to the other kernel", function()
    assert.is_true(is_small(THREADS * THREADS * LONGEST_RUN, ms.f32))
    assert.is_false(is_small(THREADS * THREADS * LONGEST_RUN + 1, ms.f32))
    assert.is_false(is_small(10, ms.vector(ms.f64, 9)))
  end)

  it("goes down columns only of a tiny array", function()
    assert.is_true(is_small({ 1024, 128 }, ms.f32))
    assert.is_false(is_small({ 1025, 128 }, ms.f32))
  end)
end)

describe("a float sum of a small array", function()
  it("has the same bits wherever it and its result lie", function()
    local shifted = ms.random(MANY + 1, ms.f16):slice(1, 2, -1)
    local out = ms.zeros(2 * MANY, ms.f32):slice(1, 1, -1, 2)
    ms.cumsum(shifted, { type = ms.f32, out = out })
    assert.equal(ms.cumsum(shifted:clone(), { type = ms.f32 }):tobytes(), out:tobytes())
  end)
end)
