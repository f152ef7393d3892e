-- Varies by: device
-- Tuned as: small_tiles=0
-- Sequences that lie end to end, and so start and end anywhere in a thread's run.
local ms = require "moonstride"
local paths = require "spec.plans.paths"

local rows, reduce, scan = paths.rows, paths.reduce, paths.scan
local u8, u16, u32 = ms.u8, ms.u16, ms.u32

-- With a gap after each sequence, which keeps them from the kernel for short ones.
local function sliced(length, columns)
  return { strides = { (length + 1) * columns, columns, 1 } }
end

describe("a tile's warps test for starts only where one is", function()
  local case = paths.declarer_of("through shared memory", it, pending)

  -- Several in a pack, one in most packs, and one in a few warps.
  for _, length in ipairs { 3, 61, 30011 } do
    case(("in a reduction of %d bytes"):format(length), { "of 128 threads" },
      reduce(u8, { rows(u32, length), length, 1 }, { init = 7, from = sliced(length, 1) }))
  end
  case("in a reduction of narrow rows", { "by 5 columns", "end to end" },
    reduce(u8, { rows(u8, 5 * 5003), 5003, 5 }))
  for _, T in ipairs { ms.vector(u8, 9), ms.vector(u16, 11) } do
    case(("in a large pack of %d-byte elements"):format(T.size), { "end to end" },
      scan(T, { rows(T, 1201), 1201 }, { axis = 2, final = true }))
  end
  case("in a scan to a wider type", { "end to end" }, function(maker)
    return ms.scan, paths.operator(u32), maker:view(u8, { rows(u32, 9001), 9001 }),
      { axis = 2, type = u32, exclusive = true, init = 5 }
  end)
  case("in a reduction that needs positions", { "end to end" }, function(maker)
    local inputs = { maker:view(u8, { rows(u8, 30011), 30011 }), ms.index(2) }
    return ms.reduce, paths.operator(u32), inputs, { axis = 2, type = u32, before = "a * b" }
  end)
end)

describe("a panel's reduction is walked once", function()
  local case = paths.declarer_of("threads across the columns", it, pending)

  case("where runs hold whole sequences", { "none waits" },
    reduce(u8, { 3001, 5, 17 }, { init = 7, from = sliced(5, 17) }))
  case("where sequences cross runs", { "none waits" },
    reduce(u16, { 11, 1001, 17 }, { init = 7 }))
  case("where they cross panels", { "end to end" }, reduce(u32, { 23, 1301, 19 }, { init = 7 }))
  case("where they end in a panel's first run", { "end to end" },
    reduce(u32, { 3, 301, 67 }, { init = 7 }))
  case("where one sequence takes many panels", { "1 chain" }, reduce(u8, { 1, 20011, 301 }))
end)

-- Results lie at every offset in a word, with gaps between them that must stay as they were.
describe("a result of many narrow parts is stored in words", function()
  local case = paths.declarer_of("threads across the columns", it, pending)

  for _, each in ipairs { { u8, 5 }, { u8, 6 }, { u8, 7 }, { u8, 10 }, { u8, 27 }, { u16, 5 } } do
    local T = ms.vector(each[1], each[2])
    case(("by a reduction of %s"):format(tostring(T)), { "none waits" },
      reduce(T, { 7, 41, 301 }, { to = { strides = { 905, 3 } } }))
  end
  case("as the final value of a scan", {},
    scan(ms.vector(u8, 13), { 7, 41, 301 }, { axis = 2, final = true }))
end)
