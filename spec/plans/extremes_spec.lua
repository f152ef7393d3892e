-- Varies by: device
-- Tuned as: small_tiles=0,tile_bytes=1000
-- Settings that no card would want must still give right results.
local ms = require "moonstride"
local paths = require "spec.plans.paths"

local u32, u64 = ms.u32, ms.u64

describe("panels with hardly any room", function()
  local case = paths.declarer_of("threads across the columns", it, pending)

  case("hold a warp's columns of a wider result", { "y0:.*not staged", "overlap" }, function(maker)
    return ms.scan, paths.operator(u64), maker:view(u32, { 451, 141 }), { axis = 1, type = u64 }
  end)
  case("hold a row beside an input that is level", { "one column for all" }, function(maker)
    local inputs = { maker:view(u32, { 451, 141 }), maker:view(u64, { 451, 1 }) }
    return ms.scan, paths.operator(u64), inputs, { axis = 1, before = "a * b" }
  end)
end)
