-- Varies by: device
-- Reductions whose tiles are many panels tall.
local ms = require "moonstride"
local paths = require "spec.plans.paths"

local reduce = paths.reduce
local u8, u16, u32 = ms.u8, ms.u16, ms.u32

-- Twice as large as in other specs, so that each block has several panels.
local function shape_of(T, sequences, columns)
  return { sequences, 2 * paths.rows(T, sequences * columns) + 1, columns }
end

describe("a reduction's tall tiles", function()
  local case = paths.declarer_of("loaded %d+ rows at a time", it, pending)

  for _, each in ipairs {
    { u8, 1001 }, { u16, 450 }, { u32, 200 }, { ms.vector(u8, 3), 667 }, { ms.vector(u8, 35), 100 },
  } do
    local T, columns = each[1], each[2]
    case(("take %d whole columns of %s"):format(columns, tostring(T)), { "1 chain", "one piece" },
      reduce(T, shape_of(T, 1, columns), { reverse = columns == 450, from = { skip = 1 } }))
  end
  for _, each in ipairs { { u8, 2503 }, { u16, 2048 }, { ms.vector(u8, 37), 301 } } do
    local T, columns = each[1], each[2]
    case(("take %d columns of %s in strips"):format(columns, tostring(T)), { "has a gap" },
      reduce(T, shape_of(T, 1, columns), { reverse = columns == 2503 }))
  end
  case("take a few sequences side by side, each from init", { "side by side" },
    reduce(u8, shape_of(u8, 3, 1001), { init = 7 }))
  case("take a slice", {},
    reduce(u16, shape_of(u16, 1, 601), { from = { strides = { 0, 603, 1 } } }))
  case("take a slice whose rows are aligned, but not whole packs", { "has a gap" },
    reduce(u8, shape_of(u8, 1, 2501), { from = { strides = { 0, 2512, 1 } } }))
  case("take signed bytes apart", { "has a gap", "taken apart" }, function(maker)
    return ms.reduce, ms.ops.add, maker:view(ms.i8, shape_of(u8, 1, 2502)),
      { axis = 2, type = ms.i32 }
  end)
  case("take two columns of bytes to a thread, where they are few", { "packs have 2" },
    reduce(u8, shape_of(u8, 1, 59)))
  case("widen four signed bytes at once", { "packs have 4" }, function(maker)
    return ms.reduce, ms.ops.add, maker:view(ms.i8, shape_of(u8, 1, 840)), { axis = 2 }
  end)
  case("may each hold a whole sequence", { "none waits" },
    reduce(u8, { 2 * paths.PROCESSORS, 583, 701 }, { init = 7 }))
  case("take every second column", {},
    reduce(u8, shape_of(u16, 1, 1001), { from = { strides = { 0, 2002, 2 } } }))
  case("give a wider result from positions and a gain by step", { "one column for all" },
    function(maker)
      local shape = shape_of(u8, 2, 1001)
      local inputs = { maker:view(u8, shape), maker:view(u16, { shape[2], 1 }), ms.index(2) }
      return ms.reduce, paths.operator(u32), inputs,
        { axis = 2, type = u32, before = "a * b + c", check = false }
    end)
  case("choose between elements in words", { "kept in words" }, function(maker)
    local T = ms.vector(u8, 11)
    return ms.reduce, "b[2] > a[2] and b or a", maker:view(T, shape_of(T, 1, 403)), { axis = 2 }
  end)
end)
