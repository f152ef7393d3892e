-- Varies by: device
-- Tuned as: small_tiles=0,pipeline_bytes=0
-- Every way in which a GPU scans small elements along an outer axis.
local ms = require "moonstride"
local paths = require "spec.plans.paths"

local rows, scan = paths.rows, paths.scan
local u8, u16, u32 = ms.u8, ms.u16, ms.u32

local PANELS = "threads across the columns"

describe("a wider result", function()
  local case = paths.declarer_of(PANELS, it, pending)

  local function widening(T, shape, to, reverse)
    return function(maker)
      return ms.scan, paths.operator(T), maker:view(u8, shape, { skip = 3 }),
        { axis = #shape - 1, type = T, out = maker:out(T, shape, to), reverse = reverse }
    end
  end

  case("goes straight from threads", { "y0:.*not staged" }, widening(u32, { 9001, 100 }))
  case("does so in strips of unaligned input, backwards", { "y0:.*not staged", "gap of" },
    widening(ms.u64, { 3, 301, 1004 }, { skip = 1 }, true))
  case("does so into another order", { "y0:.*not staged" },
    widening(u32, { 45, 1024 }, { strides = { 1, 45 } }))
  for _, T in ipairs { u32, ms.u64 } do
    for _, columns in ipairs { 129, 193, 197, 229, 449, 451, 1001 } do
      case(("has one writer for each of %d columns of %s"):format(columns, tostring(T)),
        { "y0:.*not staged", "overlap" },
        widening(T, { 2, 701, columns }, { skip = columns % 7 }, columns % 3 == 1))
    end
  end
  case("has one where a warp is idle", { "y0:.*not staged", "by 112 columns" },
    widening(ms.u64, { 3001, 67 }))
  case("has one in another order too", { "y0:.*not staged", "overlap" },
    widening(u32, { 145, 1001 }, { strides = { 1, 145 } }))
  case("is staged where its rows are short and not aligned", { "y0:.*staged in" },
    widening(u32, { 9001, 33 }))
  for _, shape in ipairs { { 90001, 9 }, { 41, 1001, 12 }, { 3, 20003, 15 } } do
    case(("comes in chunks from rows under a chunk, in %s"):format(table.concat(shape, " by ")),
      { "x0:.*aligned chunks.*one piece" }, widening(ms.u64, shape, nil, shape[#shape] == 15))
  end
end)

describe("panels", function()
  local case = paths.declarer_of(PANELS, it, pending)

  case("form one chain, in one piece", { "1 chain", "back over %d groups", "x0:.*one piece" },
    scan(u32, { rows(u32, 33), 33 }, { final = true }))
  case("hand their results on where strips are many", { "hands its result" },
    scan(u32, { rows(u32, 64 * paths.MANY_CHAINS), 64 * paths.MANY_CHAINS }))
  case("take a few columns of words", { "x0:.*one piece" },
    scan(u32, { rows(u32, 5), 5 }, { final = true }))
  case("take a few more of halves", { "x0:.*one piece" },
    scan(u16, { rows(u16, 13), 13 }, { reverse = true }))
  case("hold long sequences side by side", { "side by side" },
    scan(u32, { 2, rows(u32, 2 * 133), 133 }, { axis = 2, init = 77, exclusive = true }))
  case("hold sequences end to end", { "end to end", "back over %d groups" },
    scan(u32, { rows(u32, 601 * 48), 601, 48 }, { axis = 2, final = true }))
  case("hold whole sequences", { "none waits" },
    scan(u16, { rows(u16, 131 * 53), 131, 53 }, { axis = 2, final = true }))
  case("are one run where rows are few", { "takes all the rows", "overlap" },
    scan(u8, { 3, rows(u8, 3) }, { final = true }))
  case("are one run of several sequences", { "takes all the rows" },
    scan(ms.vector(u32, 3), { 4, 5, 40001 }, { axis = 2, reverse = true }))
  case("hold elements of three bytes", { "overlap" },
    scan(ms.vector(u8, 3), { rows(u8, 3 * 501), 501 }))
  case("hold elements of several chunks where columns are many", { "x0:.*aligned chunks" },
    scan(ms.vector(u32, 12), { rows(u32, 12 * 67), 67 }))
  case("pad elements that would share their banks", { "x0:.*padded", "y0:.*padded" },
    scan(ms.vector(u32, 16), { 13, 1031 }, { final = true }))
  case("widen gaps so that rows keep their place in a sector", { "gap of 32" },
    scan(u8, { 1021, 4097 }))

  case("restart at segments", { "heads:" }, function(maker)
    local verb, f, x, options = scan(u16, { rows(u16, 99), 99 })(maker)
    options.heads = maker:flags(rows(u16, 99), 5000)
    return verb, f, x, options
  end)
  for _, shape in ipairs { { 7, 2000, 21 }, { 5, 401, 17 }, { 3, 3000, 131 } } do
    case(("reduce %s from an init"):format(table.concat(shape, " by ")), {},
      paths.reduce(u32, shape, { init = 7 }))
  end
  case("reduce", { "end to end" }, function(maker)
    local shape = { rows(u8, 1301 * 35), 1301, 35 }
    return ms.reduce, paths.operator(u16), maker:view(u16, shape),
      { axis = 2, type = u16, out = maker:out(u16, { shape[1], 35 }) }
  end)
  case("stage inputs of several sizes, beside a position", { "x2: a position" }, function(maker)
    local shape = { rows(u32, 301), 301 }
    local inputs = { maker:view(u8, shape), maker:view(u16, shape), ms.index(2) }
    return ms.scan, paths.operator(u32), inputs,
      { axis = 1, type = u32, before = "ms.u32(a * b + c)", out = maker:out(u32, shape) }
  end)
end)

describe("a panel's rows", function()
  local case = paths.declarer_of(PANELS, it, pending)
  local CHUNKS_IN, CHUNKS_OUT = "x0:.*aligned chunks", "y0:.*aligned chunks"

  case("overlap the next strip where they are not aligned",
    { "overlap by 32 columns", CHUNKS_IN, CHUNKS_OUT },
    scan(u8, { rows(u8, 1001), 1001 }, { from = { skip = 3 }, to = { skip = 19 }, final = true }))
  case("do not overlap it in place", { "columns\n%d+ chains", CHUNKS_IN },
    scan(u8, { rows(u8, 1001), 1001 }, { from = "out", to = { skip = 5 } }))
  case("are taken by words if they are aligned to those", { "x0:.*neighbours together" },
    scan(u8, { rows(u8, 1000), 1000 }))
  case("run backwards in strips", { "overlap", CHUNKS_IN },
    scan(u16, { rows(u16, 999), 999 }, { reverse = true }))
  case("run backwards in one piece", { "x0:.*one piece", "y0:.*one piece" },
    scan(u8, { rows(u8, 33), 33 }, { reverse = true }))
  case("leave the padding between them alone", { CHUNKS_IN, CHUNKS_OUT },
    scan(u8, { rows(u8, 69), 37 },
      { from = { strides = { 53, 1 } }, to = { strides = { 69, 1 } } }))
  case("start off a boundary, though their length is aligned", { CHUNKS_IN, CHUNKS_OUT },
    scan(u32, { rows(u32, 256), 256 }, { from = { skip = 1 }, to = { skip = 1 } }))
  case("are shifted if the output is aligned otherwise", { "x0:.*shifted", CHUNKS_OUT },
    scan(u16, { rows(u16, 1003), 999 }, { from = { strides = { 1003, 1 } } }))
  case("are shifted backwards, into rows that are aligned", { "x0:.*shifted", CHUNKS_OUT },
    scan(u8, { rows(u8, 1029), 1024 },
      { from = { strides = { 1029, 1 }, skip = 3 }, reverse = true }))
  for _, columns in ipairs { 17, 31, 50, 100 } do
    case(("are shifted into one piece of %d columns"):format(columns),
      { "x0:.*shifted", "y0:.*one piece" },
      scan(u8, { rows(u8, 8 * columns), columns },
        { from = { strides = { columns + 17, 1 } }, to = { skip = 3 }, reverse = columns > 40 }))
  end
  case("arrive by elements if those are words", { "x0:.*4 bytes at a time", CHUNKS_OUT },
    scan(u32, { rows(u32, 1002), 999 }, { from = { strides = { 1002, 1 } } }))
  case("leave column by column", { "y0:.*column by column" },
    scan(u32, { rows(u32, 140), 140 }, { to = { strides = { 1, rows(u32, 140) + 1 } } }))
  for _, T in ipairs { u8, u16, u32, ms.vector(u32, 3) } do
    case(("of %s follow an out that lies across the sequences"):format(tostring(T)),
      { "x0:.*column by column", "y0:.*staged %d bytes? at a time" },
      scan(T, { 333, rows(T, 333) }, { axis = 2, to = { strides = { 1, 335 } } }))
  end
  -- The 3-byte input makes a pack four columns: 8 bytes of the others, which padding puts off line.
  for name, strides in pairs { input = { from = { 1, 40 } }, out = { to = { 1, 40 } } } do
    case(("are padded under wide packs if the %s lies along them"):format(name),
      { "column by column" }, function(maker)
        local shape = { 40, 160 }
        local inputs = { maker:view(u16, shape, { strides = strides.from }),
          maker:view(ms.vector(u8, 3), shape) }
        return ms.scan, paths.operator(u16), inputs, { axis = 1, before = "ms.u16(a + b[2])",
          type = u16, out = maker:out(u16, shape, { strides = strides.to }) }
      end)
  end
  case("take a few rows if out lies along them", { "y0:.*column by column" },
    scan(u32, { 33, 2 ^ 15 }, { to = { strides = { 1, 33 } } }))
  case("follow several strides", { "x0:.*3 strides", "y0:.*3 strides" },
    scan(u16, { rows(u16, 60), 6, 7 },
      { from = { strides = { 48, 8, 1 } }, to = { strides = { 60, 1, 8 } } }))
end)

describe("a panel's elements of narrow parts", function()
  local case = paths.declarer_of(PANELS, it, pending)

  -- Between them, their totals fill and split a slot's cells in every way.
  for _, size in ipairs { 3, 5, 6, 7, 9, 11, 13 } do
    local T = ms.vector(u8, size)
    case(("are right at %d bytes, in one piece"):format(size), { "x0:.*one piece" },
      scan(T, { rows(T, 4 * 19), 19 }, { from = { skip = 1 }, to = { skip = 1 }, final = true }))
  end
  local Seven = ms.vector(u8, 7)
  case("are read before their own place is written", { "overlap" },
    scan(Seven, { rows(Seven, 301), 301 }, { init = Seven(1, 2, 3, 4, 5, 6, 7), exclusive = true }))
  case("are so in packs too", { "overlap", "packs have 4" },
    scan(Seven, { 601, 301 }, { init = Seven(1, 2, 3, 4, 5, 6, 7), exclusive = true }))
  case("may be an odd number of halves", { "overlap" },
    scan(ms.vector(u16, 9), { rows(u16, 9 * 101), 101 }, { to = { skip = 1 }, final = true }))
  case("move in chunks where few fit in a strip", { "x0:.*aligned chunks" },
    scan(ms.vector(u8, 33), { 2049, 64 }))
  for _, each in ipairs {
    { u8, 77 }, { u8, 78 }, { u8, 79 }, { u16, 99 }, { ms.vector(u8, 3), 133 },
  } do
    local T, columns = each[1], each[2]
    case(("leave the next row alone after %d of %s"):format(columns, tostring(T)),
      { "x0:.*one piece" }, scan(T, { rows(T, columns), columns }, { final = true }))
  end
  for _, each in ipairs { { 3, 130 }, { 3, 131 }, { 5, 129 }, { 7, 130 }, { 7, 131 } } do
    local T, columns = ms.vector(u8, each[1]), each[2]
    case(("fill up the last pack of %d columns of %s"):format(columns, tostring(T)),
      { "x0:.*one piece" }, scan(T, { 99, columns }, { init = T(), final = true }))
  end
  for _, T in ipairs { ms.vector(u8, 14), ms.vector(u8, 15), ms.vector(u8, 63),
    ms.vector(u16, 13), ms.vector(u16, 31) } do
    case(("are stored as the words within them, as %s"):format(tostring(T)), { "x0:.*one piece" },
      scan(T, { rows(T, 4 * 5), 5 }, { from = { skip = 1 }, to = { skip = 1 } }))
  end
  for _, shape in ipairs { { 143, 17 }, { 301, 29, 17 } } do
    case(("stagger threads where they crowd the banks, in %s"):format(table.concat(shape, " by ")),
      { "every fourth pack" }, scan(ms.vector(u8, 43), shape, { axis = #shape - 1, final = true }))
  end
  case("do not where that would crowd them more", { "runs cross the ends" },
    scan(ms.vector(u8, 33), { 1001, 64, 2 }, { axis = 2, final = true }))
  case("restart totals that are kept in words", { "end to end" },
    scan(ms.vector(u8, 35), { 29, 431, 9 }, { axis = 2, final = true }))
  case("lie in panels however few the columns", {}, scan(ms.vector(u8, 21), { 9001, 5 }))
end)

describe("a panel of whole sequences", function()
  local case = paths.declarer_of("none waits", it, pending)
  local Wide = ms.vector(u8, 21)

  -- They are shorter than a run, about as long, and cut into several with a short last one.
  for _, length in ipairs { 2, 7, 19, 23, 33, 65, 301 } do
    case(("takes one column of %d large elements"):format(length), { PANELS, "by 1 columns" },
      scan(Wide, { rows(Wide, 4 * length), length }, { axis = 2, final = true }))
    case(("takes three of %d, backwards from a seed"):format(length), { PANELS },
      scan(Wide, { rows(Wide, 12 * length), length, 3 },
        { axis = 2, reverse = true, init = Wide(), exclusive = true }))
  end
  case("takes one column of a view", { PANELS, "x0:.*1 byte at a time" },
    scan(Wide, { 1001, 33 }, { axis = 2, from = { strides = { 70, 2 } } }))
end)

describe("every alignment of a panel's rows", function()
  local case = paths.declarer_of(PANELS, it, pending)

  -- Only the numbers in a launch differ between these, so they share a few kernels.
  for skew = 0, 31 do
    local layouts = { from = { skip = skew }, to = { skip = skew } }
    case(("is right at offset %d, in strips"):format(skew), { "overlap" },
      scan(u8, { 901, 565 + skew * 6 }, layouts))
    case(("is right at offset %d, shifted"):format(skew), { "shifted" },
      scan(u8, { 901, 565 + skew * 6 }, { from = { skip = skew }, to = { skip = skew * 3 + 1 } }))
    case(("is right at offset %d, in one run"):format(skew), { "takes all the rows" },
      scan(u8, { 5, 30001 + skew * 2 }, layouts))
  end
end)

describe("a panel's last pack, where columns run out", function()
  -- Each column holds one value, so the operator can tell any other column's data, or stale bytes.
  local function same(p, q)
    assert(p == q and p ~= 0, "mixed columns")
    return q
  end

  for _, shape in ipairs {
    { 900, 33 }, { 900, 34 }, { 900, 35 }, { 900, 1001 }, { 900, 1002 }, { 5, 30003 },
  } do
    it(("shows the operator only real data, at %d by %d"):format(shape[1], shape[2]), function()
      local x = ms.map("ms.u8(b % 255 + 1)", { ms.zeros(shape, u8), ms.index(2) })
      assert.is_true(x:tobytes() == ms.scan(same, x, { axis = 1, type = u8 }):tobytes())
    end)
  end
end)

describe("a panel's last pack of larger elements", function()
  for _, size in ipairs { 3, 5, 7 } do
    local T = ms.vector(u8, size)
    local same = ms.fn([[function(p, q)
      for i = 1, #p do assert(p[i] == q[i] and p[i] == p[1] + i - 1, "mixed columns") end
      return q
    end]])
    local count_up = ms.fn([[function(_, column)
      local r = T()
      for i = 1, #r do r[i] = column % 200 + i end
      return r
    end]], { T = T })

    it(("shows the operator only real data, at %d bytes"):format(size), function()
      for columns = 129, 131 do
        local x = ms.map(count_up, { ms.zeros({ 100, columns }, u8), ms.index(2) })
        assert.is_true(x:tobytes() == ms.scan(same, x, { axis = 1 }):tobytes())
      end
    end)
  end
end)

describe("the bits of a float sum", function()
  it("do not depend on how its results are moved", function()
    local shape = { rows(ms.f32, 259), 259 }
    local x = ms.random(shape, ms.f32, { seed = 3 })
    local expected = ms.cumsum(x, { axis = 1 }):tobytes()
    local aligned = ms.zeros({ shape[1], 264 }, ms.f32):slice(2, 1, 259)
    for _, out in ipairs { aligned, ms.zeros(shape, ms.f32, { order = "F" }), x } do
      assert.is_true(expected == ms.cumsum(x, { axis = 1, out = out }):tobytes())
    end
  end)
end)

describe("a panel's plan", function()
  local function plan_of(f, x, options) return ms.explain(ms.scan, f, x, options).plan end
  local function on_cpu(shape, T, order)
    return ms.zeros(shape, T, { device = "cpu", order = order })
  end

  -- A stream's chunks, and so its bits, follow from the scratch that it needs.
  it("takes the same scratch with a halo as without", function()
    local x = on_cpu({ 1200, 5993 }, ms.f32)
    local function plan_into(order)
      local out = on_cpu(x.shape, ms.f32, order)
      return plan_of("a + b", x, { axis = 1, out = out, architecture = 90 })
    end
    local overlapping, apart = plan_into "C", plan_into "F"
    assert.truthy(overlapping:find "overlap" and not apart:find "overlap")
    assert.equal(apart:match "%d+ bytes of scratch", overlapping:match "%d+ bytes of scratch")
  end)

  it("keeps scratch under 1% in one strip of few rows", function()
    local x = on_cpu({ 20000, 17 }, ms.vector(u32, 9))
    local plan = plan_of(ms.ops.add, x, { axis = 1, architecture = 90 })
    assert.truthy(plan:find "1 chain", plan)
    assert.is_true(tonumber(plan:match "(%d+) bytes of scratch") < x.size * 36 / 100, plan)
  end)

  it("has a few kernels for all short lengths", function()
    local kernels, count = {}, 0
    for length = 50, 128, 3 do
      local shape = { 12, length, 1001 }
      local options = { axis = 2, heads = on_cpu(shape, ms.bool), architecture = 90 }
      local kernel = ms.explain(ms.scan, "a + b", on_cpu(shape, ms.f32), options).kernel
      if not kernels[kernel] then count = count + 1 end
      kernels[kernel] = true
    end
    assert.is_true(count <= 3, count .. " kernels")
  end)

  it("leaves room for columns beside large totals, on the smallest card", function()
    local plan = plan_of(ms.ops.add, on_cpu({ 2000, 1001 }, u8), {
      axis = 1,
      before = ms.fn("T(a, a, a, a, a, a, a, a)", { T = ms.vector(ms.u64, 8) }),
      after = "ms.u32(a[1])",
      architecture = 75,
    })
    assert.truthy(plan:find(PANELS))
    assert.is_true(tonumber(plan:match "tiles of %d+ rows by (%d+)") >= 8, plan)
  end)
end)
