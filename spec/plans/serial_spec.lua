-- Varies by: device
-- Threads that each walk whole sequences.
local ms = require "moonstride"
local paths = require "spec.plans.paths"
local support = require "spec.support"

local u8, u16, u32 = ms.u8, ms.u16, ms.u32
local SERIAL, PACKED_RESULTS = "walks whole sequences", "y0:.*neighbours together"

-- Sequences enough to keep the card busy.
local function batch(T, length, columns)
  local across = support.emulated and 2 ^ 15 or 5 * 2 ^ 17
  return { math.ceil(across / columns / T.size), length, columns }
end

describe("a scan of a few rows", function()
  local case = paths.declarer(it, pending)

  case("takes neighbouring columns together", {
    plan = { SERIAL, PACKED_RESULTS },
    call = paths.scan(u32, { 13, 40004 }, { final = true }),
  })
  case("keeps in step down unaligned rows", {
    plan = { SERIAL, "of 1024 threads" },
    call = paths.scan(u8, { 19, 2 ^ 17 }, { from = "out", to = { skip = 1 } }),
  })
end)

describe("a reduction of a few ragged rows", function()
  local case = paths.declarer(it, pending)

  local function read_as_words(rows, from, reversed_length, cases)
    for _, each in ipairs(cases) do
      local T, length, width = each[1], each[2], each[3]
      case(("reads %d %s of %s as words"):format(length, rows, tostring(T)), {
        plan = { SERIAL, "x0:.*shifted", ("rows by %s columns\n"):format(width) },
        call = paths.reduce(T, { 1, length, 40003 },
          { reverse = length == reversed_length, from = from, to = each[4] }),
      })
    end
  end

  -- The results are aligned, off alignment, or apart.
  read_as_words("rows", { skip = 1 }, 17, {
    { u8, 16, "8" }, { u8, 17, "8", { skip = 4 } }, { u8, 29, "8", { strides = { 1, 2 } } },
    { u16, 16, "4" }, { u16, 21, "4", { skip = 1 } },
  })
  -- Up to 12 rows go in strips, unless they are a slice.
  read_as_words("sliced rows", { skip = 1, strides = { 0, 40005, 1 } }, 3, {
    { u8, 2, "8" }, { u8, 3, "8", { skip = 4 } }, { u8, 13, "8", { strides = { 1, 2 } } },
    { u16, 2, "4" }, { u16, 5, "4", { skip = 1 } },
  })
end)

-- Each sequence's results start at another place in a chunk.
describe("a reduction of many short ragged sequences aligns its results", function()
  local case = paths.declarer_of(SERIAL, it, pending)

  for _, each in ipairs {
    { u8, 17, 2003, "8" }, { u8, 21, 2006, "8" }, { u16, 19, 1502, "4" }, { u32, 2, 3101, "4" },
    { u32, 9, 702, "4" },
  } do
    local T, length, columns, width = each[1], each[2], each[3], each[4]
    case(("in %d rows of %d of %s"):format(length, columns, tostring(T)),
      { ("rows by %s columns\n"):format(width) },
      paths.reduce(T, batch(T, length, columns), { reverse = length == 21, to = { skip = 1 } }))
  end
  case("where they are wider", {}, function(maker)
    return ms.reduce, ms.ops.add, maker:view(u8, batch(u8, 17, 2001)), { axis = 2 }
  end)
end)

describe("many sequences", function()
  local case = paths.declarer(it, pending)

  -- A length of 65 leaves one row over, and 64 none.
  for _, each in ipairs {
    { u8, 65, 1024, "16" }, { u8, 64, 500, "4" }, { u32, 51, 301, "4" }, { u32, 67, 100, "4" },
    { ms.u64, 51, 301, "1" }, { ms.vector(u32, 12), 70, 9, "1" },
  } do
    local T, length, columns, width = each[1], each[2], each[3], each[4]
    case(("are reduced as %d by %d of %s"):format(length, columns, tostring(T)), {
      plan = { SERIAL, ("rows by %s columns\n"):format(width) },
      call = paths.reduce(T, batch(T, length, columns), { reverse = length % 2 == 0 }),
    })
  end
  case("are reduced by small blocks, while threads are few", {
    plan = { SERIAL, "of 64 threads" },
    call = paths.reduce(u32, batch(u32, 67, 100)),
  })
  case("are reduced from and to unaligned places", {
    plan = { SERIAL, "x0:.*shifted" },
    call = paths.reduce(u16, batch(u16, 67, 200), { from = { skip = 1 }, to = { skip = 3 } }),
  })
  -- Rows that are not whole words start at every offset, and leave their last pack short.
  for _, each in ipairs {
    { u8, 65, 1001, "8" }, { u8, 64, 1002, "8" }, { u16, 51, 301, "4" },
    { ms.vector(u8, 3), 41, 333, "4" },
  } do
    local T, length, columns, width = each[1], each[2], each[3], each[4]
    case(("are read as words in %d ragged rows of %d of %s"):format(length, columns, tostring(T)), {
      plan = { SERIAL, "x0:.*shifted", ("rows by %s columns\n"):format(width) },
      call = paths.reduce(T, batch(T, length, columns),
        { reverse = length == 64, from = { skip = 3 } }),
    })
  end
  case("are read as words in ragged rows, beside other inputs", {
    plan = { SERIAL, "x0:.*shifted", "x1:.*repeated" },
    call = function(maker)
      local shape = batch(u8, 43, 1003)
      local stepped = maker:view(u8, { 1003 }, { strides = { 2 } })
      return ms.reduce, ms.ops.add, { maker:view(u8, shape), stepped, ms.index(3) },
        { axis = 2, before = "a * b + c", init = maker:view(ms.i64, { shape[1], 1003 }) }
    end,
  })
  case("are reduced to wider results, each from its own start", {
    plan = { SERIAL, PACKED_RESULTS },
    call = function(maker)
      local shape = batch(u8, 61, 1000)
      return ms.reduce, ms.ops.add, maker:view(u8, shape),
        { axis = 2, init = maker:view(ms.u64, { shape[1], shape[3] }) }
    end,
  })
  case("are reduced in packs of words, with positions and a gain by step", {
    plan = { SERIAL },
    call = function(maker)
      local x, gain = maker:view(u32, batch(u32, 67, 100)), maker:view(u32, { 67, 1 })
      return ms.reduce, paths.operator(u32), { x, gain, ms.index(2) },
        { axis = 2, before = "ms.u32(a * b + c)", check = false }
    end,
  })
  local Chunk = ms.vector(u32, 4)
  for name, verb in pairs { scanned = ms.scan, reduced = ms.reduce } do
    case(("are %s with positions and a gain by step"):format(name), {
      plan = { SERIAL },
      call = function(maker)
        local x, gain = maker:view(Chunk, batch(Chunk, 67, 25)), maker:view(u32, { 67, 1 })
        return verb, paths.operator(u32), { x, gain, ms.index(2), maker:view(u32, x.shape) },
          { axis = 2, before = "ms.u32(a[1] * b + c ~ d + a[4])", check = false }
      end,
    })
  end
  case("are scanned by keys, with gaps between them", {
    plan = { SERIAL },
    call = function(maker)
      local shape = batch(Chunk, 41, 25)
      local keys = ms.map("ms.u32(a % 2)", maker:view(u32, shape))
      local x = maker:view(Chunk, shape, { strides = { 1026, 25, 1 } })
      return ms.scan, paths.operator(Chunk), x, { axis = 2, keys = keys, check = false }
    end,
  })
end)

describe("a scan whose three axes are reversed in out", function()
  local case = paths.declarer(it, pending)

  -- The last patch is short in both directions. Only the first shapes have whole packs.
  for _, each in ipairs {
    { u8, 9, 131, 16, "128 bands" }, { u32, 19, 70, 4, "64 bands" }, { u32, 7, 3, 4, "4 bands" },
    { u32, 11, 33, 1, "32 bands" }, { ms.vector(u32, 3), 10, 21, 1, "16 bands" },
  } do
    local T, length, last, pack = each[1], each[2], each[3], each[4]
    local first = (math.ceil(batch(T, length, last)[1] / pack / 2) * 2 + 1) * pack
    case(("takes patches of %d by %d of %s"):format(length, last, tostring(T)), {
      plan = { SERIAL, "patch of " .. each[5] },
      call = paths.scan(T, { first, length, last }, {
        axis = 2, final = true, reverse = length == 19,
        to = { strides = { 1, first, first * length } },
      }),
    })
  end
end)

describe("a scan of a few unaligned rows into a wider type", function()
  paths.declarer(it, pending)("walks them side by side", {
    plan = { SERIAL },
    call = function(maker)
      return ms.scan, ms.ops.add, maker:view(ms.i8, { 41, 3, 6789 }), { axis = 2 }
    end,
  })
end)

describe("a reduction of aligned packs beside unaligned ones", function()
  paths.declarer(it, pending)("keeps them aligned, wherever the results lie", {
    plan = { SERIAL, "x0:.*neighbours together", "x1:.*shifted" },
    call = function(maker)
      local shape = { 3, 4096 }
      local aligned = maker:view(ms.i16, shape)
      local unaligned = maker:view(ms.u8, shape, { strides = { 4099, 1 } })
      local out = maker:out(ms.i32, { 4096 }, { skip = 1 })
      return ms.reduce, ms.ops.add, { aligned, unaligned },
        { axis = 1, type = ms.i32, before = "a * b", out = out }
    end,
  })
end)

-- Added one by one to 2^24, every 1 would be lost. Only those of the first batch may be.
describe("small floats after a large one", function()
  local declare = ms.device() == "cpu" and pending or it

  local function expect_kept(verb, T, inputs, options)
    local shape = batch(T, 257, 100)
    local x = ms.full({ shape[1], 257, 100, T.length or 1 }, 1, ms.f32)
    x:slice(2, 1, 1):assign(2 ^ 24)
    x = x:view(T):reshape(shape)
    local list = {}
    for position = 1, inputs do list[position] = x end
    options.axis = 2
    assert.matches(SERIAL, ms.explain(verb, ms.ops.add, list, options).plan)
    local sums = verb(ms.ops.add, list, options)
    if verb == ms.scan then sums = sums:select(2, 257) end
    local wrong = ms.map("a < 2 ^ 24 + 240 or a > 2 ^ 24 + 256", sums:view(ms.f32))
    assert.equal(0, ms.sum(wrong))
  end

  declare("count in a sum", function() expect_kept(ms.reduce, ms.f32, 1, {}) end)
  declare("count in a sum of wide elements", function()
    expect_kept(ms.reduce, ms.vector(ms.f32, 5), 1, {})
  end)
  declare("count in a sum of many inputs", function()
    expect_kept(ms.reduce, ms.f32, 5, { before = "a + b - c + d - e" })
  end)
  declare("count in a scan", function()
    expect_kept(ms.scan, ms.vector(ms.f32, 4), 2, { before = "a[1] > 0 and a or b" })
  end)
end)
