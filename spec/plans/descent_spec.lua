-- Varies by: device
-- Tuned as: small_tiles=0
-- Blocks that take their columns from top to bottom.
local ms = require "moonstride"
local paths = require "spec.plans.paths"

local rows, scan = paths.rows, paths.scan
local u8, u16, u32 = ms.u8, ms.u16, ms.u32

describe("blocks that descend strips", function()
  local case = paths.declarer_of("blocks descend", it, pending)
  local wide = paths.MANY_CHAINS * 600 + 1
  local tall = rows(u8, wide)

  case("carry their results from panel to panel", { "overlap" },
    scan(u8, { tall, wide }, { init = 9, exclusive = true, final = true }))
  case("work in place, backwards", {},
    scan(u16, { rows(u16, wide), wide }, { from = "out", to = { skip = 3 }, reverse = true }))
  case("take one sequence each", {},
    scan(u8, { 2, rows(u8, 2 * wide), wide }, { axis = 2, final = true }))
  case("hold elements of an odd size", {},
    scan(ms.vector(u8, 9), { rows(u8, wide), paths.MANY_CHAINS * 90 + 1 }))
  case("restart at keys", { "keys:" }, function(maker)
    local verb, f, x, options = scan(u8, { tall, wide })(maker)
    options.keys = ms.cumsum(maker:flags(tall, 40), { type = u16 })
    return verb, f, x, options
  end)
  case("reduce", {}, function(maker)
    return ms.reduce, paths.operator(u8), maker:view(u8, { 251, wide }),
      { axis = 1, type = u8, out = maker:out(u8, { wide }) }
  end)
end)

describe("blocks that descend whole rows", function()
  local case = paths.declarer_of("blocks descend", it, pending)
  -- Enough for blocks of one, four or twelve warps to fill the card.
  local MANY, SOME, FEW = 12 * paths.PROCESSORS, 4 * paths.PROCESSORS, 2 * paths.PROCESSORS

  case("have a warp for a short row", { "of 32 threads", "x0:.*one piece" },
    scan(ms.vector(u8, 3), { MANY, 421, 23 }, { axis = 2, final = true }))
  case("end in a pack that is cut short", { "of 128 threads" },
    scan(u8, { SOME, 251, 451 }, { axis = 2, init = 9, exclusive = true, final = true }))
  case("have twelve for a long one, in place", { "of 384 threads" },
    scan(u8, { FEW, 131, 1499 }, { axis = 2, from = "out", to = { skip = 5 } }))
  case("are more at once, to spare a second round", { "of 128 threads, 7%d%d%d%d bytes" },
    scan(ms.vector(u8, 43), { FEW + 1, 61, 101 }, { axis = 2, final = true }))
  case("go backwards", {}, scan(u32, { SOME, 333, 101 }, { axis = 2, reverse = true }))
  case("take a slice", {},
    scan(u16, { SOME, 333, 201 }, { axis = 2, from = { strides = { 333 * 202, 202, 1 } } }))
  case("hold large elements", {}, scan(ms.vector(u8, 43), { SOME, 61, 37 }, { axis = 2 }))
  case("restart at keys", { "keys:" }, function(maker)
    local verb, f, x, options = scan(u16, { SOME, 333, 201 }, { axis = 2 })(maker)
    options.keys = ms.cumsum(maker:flags(333, 40), { type = u16 })
    return verb, f, x, options
  end)
end)

describe("a float sum down whole strips", function()
  local declare = ms.device() == "cpu" and pending or it

  declare("keeps small elements that follow a large one", function()
    local columns = paths.MANY_CHAINS * 134 + 1
    local x = ms.map("ms.f32(b == 1 and 2 ^ 24 or 1)",
      { ms.zeros({ 1501, columns }, u8), ms.index(1) })
    local options = { axis = 1 }
    assert.truthy(ms.explain(ms.scan, ms.ops.add, x, options).plan:find "descend")
    -- Added one by one, every 1 would be lost. Only those of the first panel may be.
    local last = ms.scan(ms.ops.add, x, options):slice(1, -1, -1)
    assert.equal(0, ms.sum(ms.map("a < 2 ^ 24 + 1200 or a > 2 ^ 24 + 1520", last)))
  end)
end)
