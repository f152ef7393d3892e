-- Varies by: device
-- Tuned as: small_tiles=0,pipeline_bytes=0
-- The blocks that take panels.
local ms = require "moonstride"
local paths = require "spec.plans.paths"

local u8, vector = ms.u8, ms.vector

describe("panels have smaller blocks", function()
  local case = paths.declarer_of("threads across the columns", it, pending)

  for _, columns in ipairs { 7, 18, 39 } do
    case(("to reduce %d columns of bytes in pairs"):format(columns),
      { "packs have 2", "of 128 threads" }, paths.reduce(u8, { 5, 20001, columns }, { init = 3 }))
  end
  case("to scan a batch of a few columns that are compared", { "of 128 threads" }, function(maker)
    return ms.scan, "b < -120 and b or a", maker:view(ms.i8, { 31, 5213, 14 }), { axis = 2 }
  end)
  case("to reduce short sequences of many bytes", { "of 128 threads, 7%d%d%d%d bytes" },
    paths.reduce(vector(u8, 41), { 701, 40, 1 }))
  case("of one warp, if those are very short", { "of 32 threads" },
    paths.reduce(vector(u8, 59), { 3001, 9, 1 }))
  case("of two warps, if they are long", { "of 64 threads" },
    paths.reduce(vector(u8, 45), { 7, 2789, 2 }))
  case("where a wider result's row takes six warps", { "of 192 threads" }, function(maker)
    return ms.scan, ms.ops.add, maker:view(u8, { 3, 2061, 167 }), { axis = 2 }
  end)
end)

describe("a few columns of halves that are compared", function()
  paths.declarer(it, pending)("go through panels", {
    plan = { "threads across the columns" },
    call = function(maker)
      return ms.scan, "b < -32000 and b or a", maker:view(ms.i16, { 70001, 9 }), { axis = 1 }
    end,
  })
end)

describe("blocks that wait for each other", function()
  it("all fit at once, though shared memory comes in units of 128 bytes", function()
    local bytes = ms.zeros(2 ^ 27, u8, { device = "cpu" })
    for warps = 1, 8 do
      local columns = 128 * warps - 3
      local rows = math.floor(bytes.size / columns)
      local x = bytes:slice(1, 1, rows * columns):reshape { rows, columns }
      local plan = ms.explain(ms.reduce, ms.ops.max, x, { axis = 1, architecture = 90 }).plan
      local blocks, each = plan:match "(%d+) blocks of %d+ threads, (%d+) bytes"
      local taken = math.ceil(each / 128) * 128 + 1024
      assert(math.ceil(blocks / 132) * taken <= 228 * 1024, plan)
    end
  end)
end)
