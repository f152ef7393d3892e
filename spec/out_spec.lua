local ms = require "moonstride"
local sequences = require "spec.support.sequences"
local support = require "spec.support"

local fails, list, range = support.fails, sequences.list, sequences.range
local COUNT = 50001

describe("out", function()
  local sums = sequences.scan(sequences.add, range(1, COUNT))

  describe("that overlaps an input acts as if that were read first", function()
    local OVERLAPS = {
      ["in place"] = function(base) return base:slice(1, 1, COUNT) end,
      ["one later"] = function(base) return base:slice(1, 2, COUNT + 1) end,
      ["half later"] = function(base) return base:slice(1, 25001, COUNT + 25000) end,
      ["flipped"] = function(base) return base:slice(1, 1, COUNT):flip(1) end,
      ["stepped"] = function(base) return base:slice(1, 1, -1, 2) end,
    }
    for name, out_of in pairs(OVERLAPS) do
      it(name, function()
        local base = ms.range(1, 2 * COUNT)
        local result = ms.cumsum(base:slice(1, 1, COUNT), { out = out_of(base) })
        sequences.expect(sums, result:totable())
        base = ms.range(1, 2 * COUNT)
        result = ms.map("-a", base:slice(1, 1, COUNT), { out = out_of(base) })
        sequences.expect(list(COUNT, function(i) return -i end), result:totable())
      end)
    end

    it("transposed, broadcast or reduced", function()
      local x = ms.range(1, 4):reshape { 2, 2 }
      ms.map("a", x:transpose(), { out = x })
      assert.same({ { 1, 3 }, { 2, 4 } }, x:totable())
      ms.map("a + b", { x, x[1] }, { out = x })
      assert.same({ { 2, 6 }, { 3, 7 } }, x:totable())
      ms.sum(x, { axis = 2, out = x[2] })
      assert.same({ { 2, 6 }, { 8, 10 } }, x:totable())
    end)

    it("as keys or as init", function()
      local keys = ms.map("(a - 1) // 3", ms.range(1, COUNT))
      ms.cumsum(ms.full(COUNT, 1, ms.i64), { keys = keys, out = keys })
      sequences.expect(list(COUNT, function(i) return (i - 1) % 3 + 1 end), keys:totable())
      local x = ms.full({ COUNT, 2 }, 1, ms.i64)
      ms.cumsum(x, { axis = 1, init = x[1], out = x })
      sequences.expect(range(2, COUNT + 1), x:select(2, 2):totable())
    end)

    it("as a captured array", function()
      local x = ms.range(1, COUNT)
      local function mirror(_, i) return x[#x + 1 - i] end
      ms.map(mirror, { x, ms.index(1) }, { out = x })
      sequences.expect(list(COUNT, function(i) return COUNT + 1 - i end), x:totable())
      ms.cumsum({ x, ms.index(1) }, { before = mirror, out = x })
      sequences.expect(sums, x:totable())
    end)
  end)

  it("costs no copy, in place or through any view", function()
    local side = support.emulated and 400 or 1500
    local x, other = ms.full({ side, side }, 1, ms.i64), ms.zeros({ side, side }, ms.i64)
    -- The peak never falls, so it shows a temporary only from where the bytes held have reached it.
    collectgarbage()
    collectgarbage("stop")
    finally(function() collectgarbage("restart") end)
    local ballast = ms.zeros(ms.stats().peak_bytes - ms.stats().bytes, ms.u8)
    local peak = ms.stats().peak_bytes
    for axis = 1, 2 do
      ms.cumsum(x, { axis = axis, out = x })
      ms.cumsum(x:transpose():flip(1), { axis = axis, out = other, reverse = true })
    end
    ms.map("a + 1", x:flip(2), { out = x:flip(2) })
    ms.map("a", x:slice(2, 1, -1, 2), { out = other:slice(2, 2, -1, 2) })
    assert.equal(side * side + 1, x[side][side])
    assert.is_true(ms.stats().peak_bytes - peak < x.size * 8 / 4)
    ballast:free()
  end)

  it("that overlaps itself, or has another shape, is refused and left alone", function()
    local x, base = ms.range(1, 4):reshape { 2, 2 }, ms.zeros(4, ms.i64)
    local folded = base:strided { shape = { 2, 2 }, strides = { 8, 8 }, offset = 0 }
    for _, out in ipairs { base:slice(1, 1, 2):broadcast { 2, 2 }, folded } do
      fails(function() ms.cumsum(x, { axis = 1, out = out }) end, "ms.cumsum", "overlap")
      fails(function() ms.map("a", x, { out = out }) end, "ms.map", "overlap")
    end
    fails(function() ms.cumsum(x, { axis = 1, out = base }) end, "out", "shape")
    fails(function() ms.sum(x, { axis = 1, out = base }) end, "out", "shape")
    assert.same({ 0, 0, 0, 0 }, base:totable())
  end)

  it("that is a field leaves the other fields and the padding alone", function()
    local Record = ms.struct { { "tag", ms.u8 }, { "total", ms.u16 }, { "flag", ms.u8 } }
    local records = ms.frombytes(("\1\2\0\0\3\4"):rep(COUNT), Record)
    ms.cumsum(records:field("tag"), { out = records:field("total"), type = ms.u16 })
    local expected = list(COUNT, function(i)
      return string.char(1, 2, i % 256, math.floor(i / 256), 3, 4)
    end)
    assert(table.concat(expected) == records:tobytes())
  end)

  it("never changes the bits of a float sum, nor in the input's order those of a scan", function()
    for _, shape in ipairs { { 1, 70001 }, { 3, 30001 }, { 700, 90 } } do
      local rows, columns = shape[1], shape[2]
      local x = ms.random(shape, ms.f32, { seed = 9 })
      local wide = ms.zeros({ rows, 2 * columns }, ms.f32)
      local outs = { wide:slice(2, 2, columns + 1), wide:slice(2, 1, -1, 2):flip(2) }
      for axis = 1, 2 do
        local scanned, summed = ms.cumsum(x, { axis = axis }), ms.sum(x, { axis = axis })
        for _, out in ipairs(outs) do
          assert(scanned:tobytes() == ms.cumsum(x, { axis = axis, out = out }):tobytes())
          local line = out:select(axis, 1)
          assert(summed:tobytes() == ms.sum(x, { axis = axis, out = line }):tobytes())
        end
        local across = ms.zeros(shape, ms.f32, { order = "F" }):select(axis, 1)
        assert(summed:tobytes() == ms.sum(x, { axis = axis, out = across }):tobytes())
        local copy = x:clone()
        assert(scanned:tobytes() == ms.cumsum(copy, { axis = axis, out = copy }):tobytes())
      end
    end
  end)

  it("in another order gets what a new result would", function()
    for _, shape in ipairs { { 3, 30001 }, { 700, 90 }, { 90, 1100 }, { 5, 301, 12 } } do
      local x = ms.random(shape, ms.u32, { seed = 9 })
      for axis = 1, #shape do
        local options = { axis = axis, type = ms.u32, reverse = axis == 2, final = true }
        local expected, finals = ms.cumsum(x, options)
        options.out = ms.zeros(shape, ms.u32, { order = "F" })
        local out, final = ms.cumsum(x, options)
        assert(expected:tobytes() == out:tobytes() and finals:tobytes() == final:tobytes())
      end
    end
  end)

  it("on another device is refused", function()
    if #support.devices < 2 then return pending("needs a GPU") end
    local here = ms.zeros(2, ms.f64, { device = "cpu" })
    local there = here:to("cuda")
    fails(function() ms.cumsum(here, { out = there }) end, "ms.cumsum", "cpu", "cuda")
    fails(function() ms.map("a + b", { here, there }) end, "ms.map", "cpu", "cuda")
  end)
end)
