-- Varies by: device
-- Tuned as: small_tiles=0,pipeline_bytes=0
-- How a GPU shares out elements of bytes, so that threads keep to their own banks and walk little.
local ms = require "moonstride"
local paths = require "spec.plans.paths"

local declare = paths.declarer(it, pending)
local TILES, PANELS = "one pass through shared memory", "threads across the columns"
local ALONE, IN_PACKS = "packs have 1 column", "packs have 4 columns"

local function case(name, plan, size, shape)
  local T = size == 1 and ms.u8 or ms.vector(ms.u8, size)
  declare(("%s: %d bytes in (%s)"):format(name, size, table.concat(shape, ", ")),
    { plan = plan, call = paths.scan(T, shape, { axis = 2, final = true }) })
end

describe("runs that fill warps", function()
  for _, shape in ipairs { { 999, 4, 86 }, { 2001, 4, 29 }, { 501, 7, 101 } } do
    case("grow to hold whole sequences", { "runs hold whole sequences" }, 7, shape)
  end
  case("do not if most warps would be idle", { "runs cross the ends" }, 7, { 9, 501, 29 })
end)

describe("columns", function()
  case("go alone in short, narrow sequences", { ALONE }, 7, { 2001, 28, 8 })
  case("go alone where sequences start in one bank", { ALONE }, 1, { 2001, 39, 23 })
  case("go in packs where they do not", { IN_PACKS }, 1, { 2001, 24, 21 })
  case("go alone down a long sequence", { ALONE }, 5, { 1, 1201, 342 })
  case("go in packs if those are all full", { IN_PACKS }, 5, { 1, 1201, 344 })
  case("go in packs down a batch", { IN_PACKS, "overlap" }, 7, { 2, 701, 342 })
  case("take panels from eight, in a batch", { PANELS }, 3, { 101, 428, 8 })
  case("do not if sequences would start in one bank", { TILES }, 3, { 301, 128, 8 })
  case("of single bytes do so too", { PANELS }, 1, { 301, 300, 9 })
  case("of single bytes do not in one bank", { TILES }, 1, { 701, 384, 9 })
  case("of single bytes do not if a panel holds few sequences", { TILES }, 1, { 21, 5000, 15 })
end)

describe("tiles of many bytes to a thread", function()
  for name, length in pairs { ["end to end"] = 48000, ["side by side"] = 170000 } do
    declare("are full, with sequences " .. name, {
      holding = { "tiles of 10240 rows", name },
      call = paths.scan(ms.u8, { 3, length, 9 }, { axis = 2, final = true }),
    })
  end
end)

describe("a batch of rows", function()
  for _, each in ipairs { { 17, 64 }, { 20, 16 }, { 33, 256 }, { 64, 16 }, { 27, 4097 } } do
    local shape = { paths.rows(ms.u8, 4 * each[1] * each[2]), each[2] }
    case("avoids panels that would be slow", { TILES }, each[1], shape)
  end
  for _, each in ipairs { { 16, 24 }, { 17, 24 }, { 24, 100 }, { 32, 64 } } do
    local shape = { paths.rows(ms.u8, 4 * each[1] * each[2]), each[2] }
    case("takes other panels", { PANELS }, each[1], shape)
  end
  case("takes them for long sequences", { PANELS }, 23, { 3, 20001 })
end)
