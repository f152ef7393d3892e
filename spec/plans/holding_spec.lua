-- Varies by: device
-- Long scans of light operators, whose tiles wait in registers.
local ms = require "moonstride"
local paths = require "spec.plans.paths"

local HELD = "waits in registers"
local u32, u64 = ms.u32, ms.u64

-- Affine maps with odd gains, which do not commute and never fade.
local function affine(T)
  local Pair = ms.vector(T, 2)
  local text = "Pair((a[1] | 1) * (b[1] | 1), a[2] * (b[1] | 1) + b[2])"
  return Pair, ms.fn(text, { Pair = Pair })
end

local Pair, compose = affine(u32)
local WidePair, compose_wide = affine(u64)

-- Just enough for a sequence to be held.
local function rows(T, columns) return paths.rows(T, (columns or 1) / 2.4) end

local function scan(T, operator, shape, options)
  return function(maker)
    local verb, _, x, given = paths.scan(T, shape, options)(maker)
    return verb, operator, x, given
  end
end

describe("tiles that are held", function()
  local case = paths.declarer_of(HELD, it, pending, "holding")

  case("form one chain", { "1 chain", "8 warps" },
    scan(Pair, compose, { rows(Pair) }, { final = true }))
  case("may be wide, in place", { "4 warps" },
    scan(WidePair, compose_wide, { rows(WidePair) },
      { from = "out", init = WidePair(3, 5), exclusive = true }))
  case("have a few columns", { "by 3 columns" },
    scan(WidePair, compose_wide, { rows(WidePair, 3), 3 }))
  case("are swizzled if a row has 64 bytes", { "x0:.*bulk.*swizzled", "y0:.*bulk.*swizzled" },
    scan(WidePair, compose_wide, { rows(WidePair, 4), 4 }, { final = true }))
  local Sixteen = ms.vector(u32, 16)
  case("are swizzled backwards", { "x0:.*bulk.*backwards, swizzled" },
    scan(Sixteen, ms.ops.add, { rows(Sixteen) }, { reverse = true }))
  case("are swizzled in any view", { "x0:.*at a time.*swizzled" }, function(maker)
    return ms.scan, ms.ops.add, maker:view(Sixteen, { rows(Sixteen) }):flip(1),
      { out = maker:out(Sixteen, { rows(Sixteen) }) }
  end)
  case("leave a wider result in shared memory", { "y0: 8%-byte" }, function(maker)
    return ms.scan, ms.ops.add, maker:view(u32, { rows(u32) }), { exclusive = true }
  end)
  case("may be of bytes", {}, scan(ms.u8, ms.ops.add, { rows(ms.u8) }, { final = true }))
  case("may be mirrored and shifted", { "x0:.*shifted.*mirrored" },
    scan(u32, ms.ops.add, { rows(u32) },
      { reverse = true, from = { skip = 1 }, to = { skip = 2 } }))

  case("come from two views, and go to a third place", { "x1:.*4 bytes at a time" }, function(maker)
    local shape = { rows(Pair) }
    local inputs = { maker:view(u32, shape), maker:view(u32, shape, { strides = { 2 } }) }
    return ms.scan, compose, inputs, { before = Pair, check = false }
  end)

  for name, extra in pairs { ["side by side"] = 0, ["end to end"] = 1 } do
    case("hold sequences " .. name, { name }, function(maker)
      local shape = { 2, math.ceil(rows(Pair) / 16) * 16 + extra }
      return ms.scan, compose, maker:view(Pair, shape, { strides = { 32, 1 } }),
        { axis = 2, final = true, check = false }
    end)
  end
end)

describe("a plan", function()
  local long = ms.zeros(2 ^ 25, ms.f32, { device = "cpu" })

  local function holds(verb, operator, x, options)
    options = options or {}
    options.architecture = options.architecture or 90
    return ms.explain(verb, operator, x, options).plan:find(HELD) ~= nil
  end

  it("holds tiles only of a long sequence, on a card that gains", function()
    assert.is_true(holds(ms.scan, "a + b", long))
    assert.is_false(holds(ms.scan, "a + b", long:slice(1, 2, -1)))
    assert.is_false(holds(ms.scan, "a + b", long, { architecture = 80 }))
    assert.is_false(holds(ms.reduce, "a + b", long))
  end)

  it("counts a wider result's bytes, but holds nothing if no input is staged", function()
    local flags = ms.zeros(2 ^ 24, ms.bool, { device = "cpu" })
    assert.is_true(holds(ms.scan, ms.ops.add, flags))
    assert.is_false(holds(ms.scan, ms.ops.add, flags:slice(1, 1, 1):broadcast { 2 ^ 24 }))
  end)

  it("keeps its warps for a costly operator, or costly functions around it", function()
    assert.is_false(holds(ms.scan, ms.ops.logaddexp, long))
    assert.is_false(holds(ms.scan, "a + b", long, { after = "math.exp(a)" }))
    assert.is_false(holds(ms.scan, "a + b", long, { heads = ms.zeros(#long, ms.bool, {
      device = "cpu",
    }) }))
  end)
end)
