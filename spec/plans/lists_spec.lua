-- Varies by: device
-- Tuned as: small_tiles=0,relay_chains=40,tile_bytes=28000,pipeline_bytes=0
-- The lists of totals that panels look back over. Small panels make long chains of little data.
local ms = require "moonstride"
local paths = require "spec.plans.paths"

local rows, scan, reduce = paths.rows, paths.scan, paths.reduce
local u8, u16, u32 = ms.u8, ms.u16, ms.u32

local case = paths.declarer_of("threads across the columns", it, pending)

describe("a scan's panels", function()
  case("form large groups in one chain", { "1 chain", "5 groups of 8" },
    scan(u16, { rows(u16, 35), 35 }, { final = true }))
  case("form small groups in a few chains", { "4 chains", "3 groups of 4" },
    scan(u32, { 4, rows(u32, 4 * 17), 17 }, { axis = 2, init = 5, exclusive = true }))
  case("form none in many", { "8 chains", "5 groups of 1" },
    scan(u32, { 8, rows(u32, 8 * 17), 17 }, { axis = 2, reverse = true }))
  case("look no further than the start of a sequence", { "end to end", "5 groups of 8" },
    scan(u32, { rows(u32, 501 * 16), 501, 16 }, { axis = 2, final = true }))
  case("restart at segments", { "heads:", "groups of 8" }, function(maker)
    local verb, f, x, options = scan(u32, { rows(u32, 17), 17 })(maker)
    options.heads = maker:flags(rows(u32, 17), 3000)
    return verb, f, x, options
  end)
  -- Threads await seven, four or two totals at once, and so share out the lists differently.
  for _, T in ipairs { ms.vector(u8, 13), ms.vector(u16, 15), ms.vector(u8, 37) } do
    case(("join totals of %s"):format(tostring(T)), { "groups of [48]" },
      scan(T, { rows(T, 2 * 3), 3 }, { final = true }))
  end
end)

describe("a reduction's panels", function()
  -- The last panel needs the prefix of every 21st group, and each length makes those others.
  for step = 0, 2 do
    case(("post the prefixes that lead to end %d"):format(step), { "21 groups of 8" },
      reduce(u32, { 1, rows(u32, 17) + 23000 * step, 17 }))
  end
  case("do so for sequences side by side", { "side by side", "9 groups of 8" },
    reduce(u32, { 3, rows(u32, 3 * 17), 17 }))
end)
