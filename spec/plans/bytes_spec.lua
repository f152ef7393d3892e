-- Varies by: device
-- Tuned as: small_tiles=0,pipeline_bytes=0
-- Bytes that a GPU reads as words and takes apart, in every kernel that does.
local ms = require "moonstride"
local paths = require "spec.plans.paths"

local u8, i8, bool = ms.u8, ms.i8, ms.bool

local SHAPES = {
  { "through shared memory", { 1, 300007 } },
  { "through shared memory", { 7, 40003 } },
  { "one walk through tiles", { 1001, 301 } },
  { "threads across the columns", { 1, 2001, 256 } },
  { "threads across the columns", { 1, 2001, 203 } },
  { "each thread walks", { 1, 16, 20016 } },
}

-- Of these bytes a quarter are 0, and as booleans most others are not 1.
local function bytes(maker, T, shape)
  return ms.map("ms.u8(a % 4 == 0 and 0 or a)", maker:view(u8, shape)):view(T)
end

-- Each has a result that every element changes, unlike a maximum, which soon stops.
local CALLS = {
  { "u8 that are compared", u8, "a ~= b", { before = "a > 100" } },
  { "i8 that are compared", i8, "a ~= b", { before = "a < -20" } },
  { "booleans", bool, "a ~= b", {} },
  { "u8 in an operator that chooses", u8, "b > 230 and b or a", {} },
  { "u8 that are widened", u8, ms.ops.add, { type = ms.u16 } },
  { "i8 that are widened", i8, ms.ops.add, { type = ms.i16 } },
  { "booleans that are counted", bool, ms.ops.add, { type = ms.u16 } },
}

for _, verb in ipairs { "scan", "reduce" } do
  describe("ms." .. verb .. " takes apart", function()
    local case = paths.declarer(it, pending)

    for _, call in ipairs(CALLS) do
      for _, shape in ipairs(SHAPES) do
        local stays_whole = call[2] == bool and shape[1] == "each thread walks"
        case(("%s, in (%s)"):format(call[1], table.concat(shape[2], ", ")), {
          plan = { shape[1], not stays_whole and "x0:.*taken apart" or nil },
          call = function(maker)
            local options = { axis = 2 }
            for name, value in pairs(call[4]) do options[name] = value end
            return ms[verb], call[3], bytes(maker, call[2], shape[2]), options
          end,
        })
      end
    end
  end)
end

-- A kernel keeps these in words, whose upper bits must then be right after every operation.
local COMPARING = {
  { i8, "b < -100 and b or a" },
  { i8, "ms.i8(math.max(a, -128) + math.min(b, 127))" },
  { u8, "ms.u8(a + b > 255 and a + b - 256 or a + b)" },
  { u8, "function(a, b) local r = a if b > 200 then r = b end return Pair(r, a)[1] end" },
}

for _, verb in ipairs { "scan", "reduce" } do
  describe("ms." .. verb .. " of bytes that are compared", function()
    local case = paths.declarer(it, pending)

    for _, comparing in ipairs(COMPARING) do
      local T, text = comparing[1], comparing[2]
      for _, shape in ipairs(SHAPES) do
        case(("is right for %s in (%s)"):format(text, table.concat(shape[2], ", ")), {
          plan = { shape[1] },
          call = function(maker)
            local op = ms.fn(text, { Pair = ms.vector(T, 2) })
            return ms[verb], op, bytes(maker, T, shape[2]), { axis = 2, init = 100 }
          end,
        })
      end
    end
  end)
end

describe("a few columns of signed bytes that are compared", function()
  paths.declarer(it, pending)("go through panels", {
    plan = { "threads across the columns" },
    call = function(maker)
      return ms.scan, "b < -100 and b or a", bytes(maker, i8, { 70001, 7 }), { axis = 1 }
    end,
  })
end)

describe("a batch of seven bytes that are chosen together", function()
  paths.declarer(it, pending)("gets blocks that have registers for them", {
    plan = { "through shared memory", "of 128 threads" },
    call = function(maker)
      local T = ms.vector(u8, 7)
      local function counting_choice(a, b)
        local chosen = T(b[1] < 9 and b or a)
        chosen[7] = a[7] + b[7]
        return chosen
      end
      return ms.scan, counting_choice, maker:view(T, { 101, 1000 }), { axis = 2 }
    end,
  })
end)

describe("bytes that only wrap", function()
  it("stay in their words", function()
    local x = ms.zeros(2 ^ 22, u8, { device = "cpu" })
    local options = { type = u8, architecture = 90 }
    assert.not_matches("taken apart", ms.explain(ms.scan, ms.ops.add, x, options).plan)
    assert.matches("taken apart", ms.explain(ms.scan, ms.ops.max, x, options).plan)
  end)
end)
