-- Varies by: device
-- Tuned as: small_tiles=0
-- Every way in which a GPU takes short sequences, several to a tile.
local ms = require "moonstride"
local paths = require "spec.plans.paths"

local reduce, scan = paths.reduce, paths.scan
local u8, u16, u32, u64 = ms.u8, ms.u16, ms.u32, ms.u64
local SHORT, IN_ONE_STAGE = "one walk through tiles", "takes an input's stage"
local IN_TWO_STAGES = "packs of %d+\n%d+ blocks" -- with no line between that says otherwise

-- The shape of enough sequences for several tiles, and a last one that is not full.
local function batch(T, length, columns)
  return { math.floor(300000 / T.size / length / (columns or 1)) + 1, length, columns }
end

-- The rows and columns of sequences of bytes, and how far the array is off alignment.
local FEW_COLUMNS = {
  { 64, 2, 0 }, { 51, 2, 2 }, { 100, 3, 0 }, { 77, 3, 1 }, { 40, 4, 0 }, { 33, 5, 3 }, { 19, 6, 2 },
  { 21, 7, 1 },
}

local function way(reverse) return reverse and ", backwards" or "" end

describe("a reduction of short sequences", function()
  local case = paths.declarer(it, pending)

  for _, row in ipairs {
    { u32, 3, nil, "1 thread" }, { u32, 100, nil, "4 threads" }, { u32, 5001, nil, "32 threads" },
    { u8, 20, nil, "1 thread" }, { u8, 1001, nil, "4 threads" }, { u16, 512, nil, "%d threads" },
    { u8, 9, 12, "1 thread" }, { u16, 333, 3, "%d threads" }, { u64, 2, 1000, "1 thread" },
    { ms.vector(u8, 13), 31, nil, "%d threads" }, { ms.vector(u8, 45), 4, nil, "1 thread" },
    { ms.vector(u64, 8), 40, 2, "%d threads" },
  } do
    local T, length, columns, threads = row[1], row[2], row[3], row[4]
    case(("takes %d rows of %d elements of %d bytes"):format(length, columns or 1, T.size), {
      plan = { SHORT, threads, "x0:.*one piece", "y0:.*one piece" },
      call = reduce(T, batch(T, length, columns)),
    })
  end
  -- Sequences and their runs start at every place in a word.
  for _, row in ipairs {
    { u8, 17, 0 }, { u8, 130, 1 }, { u8, 255, 2 }, { u8, 2003, 3 }, { u16, 101, 1 },
    { ms.vector(u8, 3), 63, 1 }, { ms.vector(u16, 3), 301, 0 },
  } do
    local T, length, skip = row[1], row[2], row[3]
    for _, reverse in ipairs { false, true } do
      case(("reads %d elements of %d bytes as words%s"):format(length, T.size, way(reverse)), {
        plan = { SHORT, "packs of [24]\n", "x0:.*together" },
        call = reduce(T, batch(T, length), { reverse = reverse, from = { skip = skip } }),
      })
    end
  end
  for _, row in ipairs(FEW_COLUMNS) do
    for _, length in ipairs { row[1], 21 * row[1] } do
      local columns, reverse = row[2], length % 3 == 0
      case(("reads %d rows of %d bytes as words%s"):format(length, columns, way(reverse)), {
        plan = { SHORT, "packs of [248]\n", "x0:.*together" },
        call = reduce(u8, batch(u8, length, columns),
          { reverse = reverse, from = { skip = row[3] } }),
      })
    end
  end
  for _, row in ipairs { { 128, 1 }, { 128, 3 }, { 32, 8 } } do
    case(("staggers threads along %d rows of %d bytes"):format(row[1], row[2]), {
      plan = { SHORT, "1 thread", "packs? ahead" },
      call = reduce(u8, batch(u8, row[1], row[2]), { init = 9 }),
    })
  end
  case("reads packs that are not aligned", {
    plan = { SHORT, "x0:.*one piece, taken apart", "y0:.*one piece" },
    call = reduce(u8, batch(u8, 400), { from = { skip = 3 }, to = { skip = 7 }, init = 77 }),
  })
  case("goes backwards", {
    plan = { SHORT, "x0:.*mirrored", "y0:.*mirrored" },
    call = reduce(u16, batch(u16, 200), { reverse = true, from = { skip = 1 } }),
  })
  case("writes a stepped view", {
    plan = { SHORT, "y0:.*2 bytes at a time" },
    call = reduce(u16, batch(u16, 5, 6), { to = { strides = { 13, 2 } } }),
  })
  case("knows positions", {
    plan = { SHORT, "%d threads", "x2:.*repeated" },
    call = function(maker)
      local inputs = { maker:view(u32, batch(u32, 204)), ms.index(2), maker:view(u32, { 204 }) }
      return ms.reduce, paths.operator(u32), inputs,
        { axis = 2, before = "ms.u32(a * b + c)", after = "ms.u16(a >> 9)" }
    end,
  })
  case("shows the operator only real elements", {
    plan = { SHORT, "%d threads" },
    call = function(maker)
      return ms.reduce, "a // a * b", maker:view(u32, batch(u32, 67)),
        { axis = 2, before = "ms.u32(a | 1)" }
    end,
  })

  it("gives floats the same bits wherever they and the result lie", function()
    local floats = ms.random(2001 * 100 + 1, ms.f32)
    local shifted = floats:slice(1, 2, -1):reshape { 2001, 100 }
    local out = ms.zeros(4002, ms.f32):slice(1, 1, -1, 2)
    ms.reduce(ms.ops.add, shifted, { axis = 2, out = out })
    assert.equal(ms.reduce(ms.ops.add, shifted:clone(), { axis = 2 }):tobytes(), out:tobytes())
  end)
end)

describe("a scan of short sequences", function()
  local case = paths.declarer(it, pending)

  case("takes one column", {
    plan = { SHORT },
    call = scan(u8, batch(u8, 20), { axis = 2, final = true, init = 77, exclusive = true }),
  })
  case("takes words of columns, backwards and in place", {
    plan = { SHORT, "x0:.*together.*mirrored", "y0:.*together.*mirrored" },
    call = scan(u8, batch(u8, 7, 36), { axis = 2, reverse = true, from = "out" }),
  })
  case("takes words of columns that are not aligned", {
    plan = { SHORT, "x0:.*one piece\n", "y0:.*one piece\n" },
    call = scan(u16, batch(u16, 7, 6), { axis = 2, from = { skip = 1 }, to = { skip = 3 } }),
  })
  case("writes in another order", {
    plan = { SHORT, "y0:.*4 bytes at a time" },
    call = scan(u32, { 1001, 5, 7 }, { axis = 2, to = { strides = { 7, 7007, 1 } } }),
  })
  case("restarts at segments, with a seed for each sequence", {
    plan = { SHORT, "heads:.*repeated", "x1:.*at a time" },
    call = function(maker)
      local shape = batch(u32, 33, 3)
      local sliced = maker:view(u16, shape, { strides = { 200, 5, 1 } })
      return ms.scan, paths.operator(u32), { maker:view(u32, shape), sliced }, {
        axis = 2,
        before = "ms.u32(a + b)",
        heads = maker:flags(33, 5),
        init = maker:view(u32, { shape[1], 3 }),
        final = true,
      }
    end,
  })
  case("takes a hundred rows", {
    plan = { SHORT },
    call = scan(u8, batch(u8, 100), { axis = 2, reverse = true }),
  })
  for _, row in ipairs {
    { u8, 17, 0 }, { u8, 301, 1 }, { u8, 750, 2 }, { u8, 127, 3 }, { u16, 301, 1 },
    { ms.vector(u8, 3), 101, 1 }, { ms.vector(u8, 13), 18, 2 }, { u8, 48, 0 }, { u16, 200, 0 },
  } do
    local T, length, layout = row[1], row[2], { skip = row[3] }
    local stage = length * T.size > 128 and IN_ONE_STAGE or IN_TWO_STAGES
    for _, reverse in ipairs { false, true } do
      case(("takes %d elements of %d bytes as words%s"):format(length, T.size, way(reverse)), {
        plan = { SHORT, "x0:.*together", "y0:.*together", stage },
        call = scan(T, batch(T, length),
          { axis = 2, reverse = reverse, from = layout, to = layout }),
      })
    end
  end
  case("gives a stage of its own to a result that is aligned otherwise", {
    plan = { SHORT, "packs of 4", "x0:.*together", "y0:.*one piece\n" },
    call = scan(u8, batch(u8, 301), { axis = 2, from = { skip = 1 }, to = { skip = 2 } }),
  })
  case("writes odd rows of a slice one by one", {
    plan = { SHORT, "packs of 4", "x0:.*together", "y0:.*1 byte at a time\n" },
    call = scan(u8, batch(u8, 301), { axis = 2, to = { strides = { 303, 1 } } }),
  })
  for _, row in ipairs {
    { 128, 1, "1 pack" }, { 256, 1, "3 packs" }, { 768, 1, "3 packs" }, { 16, 16, "3 packs" },
    { 64, 8, "7 packs" }, { 128, 3, "7 packs" },
  } do
    case(("staggers threads along %d rows of %d bytes"):format(row[1], row[2]), {
      plan = { SHORT, row[3] .. " ahead" },
      call = scan(u8, batch(u8, row[1], row[2]),
        { axis = 2, exclusive = true, init = 9, final = true }),
    })
  end
  for _, row in ipairs(FEW_COLUMNS) do
    local length, columns, layout = row[1], row[2], { skip = row[3] }
    for _, reverse in ipairs { false, true } do
      case(("takes %d rows of %d bytes as words%s"):format(length, columns, way(reverse)), {
        plan = { SHORT, "packs of [248]\n", "x0:.*together", "y0:.*together" },
        call = scan(u8, batch(u8, length, columns),
          { axis = 2, reverse = reverse, from = layout, to = layout, final = true }),
      })
    end
  end
  case("takes rows of two bytes that no word starts", {
    plan = { SHORT, "packs of 2\n", "x0:.*one piece\n" },
    call = scan(u8, batch(u8, 51, 2), { axis = 2, from = { skip = 1 } }),
  })
  for _, T in ipairs { u8, ms.i8 } do
    case(("walks longer rows of %s once, where they are compared"):format(tostring(T)), {
      plan = { SHORT },
      call = function(maker)
        return ms.scan, "b < 9 and b or a", maker:view(T, batch(T, 1501)), { axis = 2 }
      end,
    })
  end
  case("widens bytes, with positions, heads and an input that repeats", {
    plan = { SHORT, "packs of 4", "y0:.*together" },
    call = function(maker)
      local shape = batch(u8, 151)
      local inputs = { maker:view(u8, shape, { skip = 4 }), ms.index(2), maker:view(u16, { 151 }) }
      return ms.scan, paths.operator(u32), inputs,
        { axis = 2, before = "ms.u32(a * b + c)", heads = maker:flags(151, 20) }
    end,
  })
  -- GCC 12 can miscompile this one for the emulator: see kernels/prelude.h.
  case("takes unaligned bytes beside halves, with keys that repeat", {
    plan = { SHORT, "packs of 8" },
    call = function(maker)
      local inputs = { maker:view(u8, { 400, 128 }, { skip = 5 }), maker:view(u16, { 400, 128 }) }
      return ms.scan, "a + b", inputs,
        { axis = 2, type = u8, before = "ms.u8(a * 3 + b)", keys = maker:view(u8, { 128 }) }
    end,
  })
  case("lets 16-bit elements share banks a little", {
    plan = { SHORT },
    call = scan(u16, batch(u16, 7, 3), { axis = 2, reverse = true }),
  })
  for why, row in pairs {
    ["bytes would share their banks"] = { u8, 128, 9 },
    ["bytes that only wrap are in long rows"] = { u8, 1501 },
    ["too few would fit a tile"] = { ms.vector(u32, 9), 63 },
  } do
    case("is not used where " .. why, {
      plan = { "through shared memory" },
      call = scan(row[1], batch(row[1], row[2], row[3]), { axis = 2 }),
    })
  end
end)

describe("sequences of a few lone bytes", function()
  local case = paths.declarer(it, pending)

  for length = 2, 5 do
    local shape, reverse = batch(u8, length, 11), length == 3
    local patterns = { SHORT, ("runs of %d and packs of 1"):format(length) }
    case(("are scanned, in %d rows%s"):format(length, way(reverse)), {
      plan = patterns,
      call = scan(u8, shape, { axis = 2, reverse = reverse, init = 7 }),
    })
    case(("are reduced, in %d rows"):format(length), { plan = patterns, call = reduce(u8, shape) })
  end

  for _, row in ipairs { { 9 }, { 14 }, { 5, 2 }, { 7, 3 } } do
    case(("go in packs to spare conflicts, in %d rows of %d"):format(row[1], row[2] or 1), {
      plan = { SHORT, "packs of [24]\n" },
      call = scan(u8, batch(u8, row[1], row[2]), { axis = 2, from = { skip = 1 } }),
    })
  end
  case("put up with conflicts if they are compared", {
    plan = { SHORT, "runs of 7 and packs of 1" },
    call = function(maker)
      return ms.scan, ms.ops.max, maker:view(ms.i8, batch(u8, 7)), { axis = 2 }
    end,
  })
end)

describe("a reduction of a few wide, unaligned rows takes strips", function()
  local case = paths.declarer_of("has a gap", it, pending)
  local Seven = ms.vector(u8, 7)

  -- Rows start at every place in a chunk, and the last strip is the narrowest.
  for _, row in ipairs {
    { Seven, 5, 3, 4837 }, { ms.vector(u8, 37), 1, 2, 6019 }, { ms.vector(u8, 27), 4, 7, 256 },
    { ms.vector(u16, 31), 3, 15, 77 }, { ms.vector(u8, 5), 1, 9, 20001 }, { u8, 3, 2, 60019 },
    { u8, 1, 12, 40004 }, { u16, 2, 5, 14658 }, { ms.vector(u8, 62), 2, 5, 1001 },
    { ms.vector(u64, 5), 3, 2, 702 },
  } do
    local T, shape = row[1], { row[2], row[3], row[4] }
    for _, reverse in ipairs { false, true } do
      case(("of %s in %s%s"):format(tostring(T), table.concat(shape, " by "), way(reverse)),
        { SHORT, "x0:.*in aligned chunks" },
        reduce(T, shape, { reverse = reverse, from = { skip = 1 }, to = { skip = 2 } }))
    end
  end
  case("in packs of aligned bytes, to a wider type", { SHORT, "x0:.*neighbours together" },
    function(maker)
      return ms.reduce, ms.ops.add, maker:view(ms.i8, { 3, 5, 40004 }), { axis = 2 }
    end)
  case("in packs of unaligned signed bytes", { SHORT, "x0:.*taken apart" }, function(maker)
    return ms.reduce, ms.ops.add, maker:view(ms.i8, { 3, 7, 30001 }), { axis = 2, type = ms.i16 }
  end)
  case("into a view with gaps", { SHORT, "y0:.*1 byte at a time" },
    reduce(Seven, { 3, 4, 3001 }, { to = { strides = { 6005, 2 } } }))
  case("beside narrower inputs, views and positions", { SHORT }, function(maker)
    local shape = { 3, 5, 3001 }
    local inputs = {
      maker:view(Seven, shape), maker:view(u8, shape), maker:view(u16, { 3001 }),
      maker:view(u8, shape, { strides = { 30011, 6002, 2 } }), ms.index(2), ms.index(3),
    }
    return ms.reduce, paths.operator(u32), inputs, {
      axis = 2, type = u32, before = "a[7] * b + c ~ d + e * f", check = false,
      init = maker:view(u32, { 3, 3001 }),
    }
  end)
  case("of elements that are kept in words", { SHORT, "kept in words" }, function(maker)
    return ms.reduce, "b[2] > a[2] and b or a", maker:view(Seven, { 3, 4, 3001 }), { axis = 2 }
  end)
end)
