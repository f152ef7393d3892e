-- Varies by: device
-- Tuned as: small_tiles=0,pipeline_bytes=0
-- Every way in which a GPU moves an operand.
local ms = require "moonstride"
local paths = require "spec.plans.paths"
local support = require "spec.support"

local rows, scan = paths.rows, paths.scan
local u8, u16, u32 = ms.u8, ms.u16, ms.u32

local function words(count) return ms.vector(u32, count) end

describe("a tile in one piece", function()
  local case = paths.declarer(it, pending)

  case("is shifted, differently each way", {
    bulk = { "x0:.*bulk.*shifted", "y0:.*bulk.*shifted" },
    call = scan(u8, { rows(u8) }, { from = { skip = 5 }, to = { skip = 15 } }),
  })
  case("may hold large elements of an odd size", {
    bulk = { "x0:.*bulk.*shifted" },
    call = scan(ms.vector(u8, 51), { rows(u8, 51) }, { from = { skip = 1 } }),
  })
  case("is shifted in place", {
    bulk = { "x0:.*bulk.*shifted", "y0:.*bulk.*shifted" },
    call = scan(words(3), { rows(words(3)) }, { from = "out", to = { skip = 1 } }),
  })
  case("is shifted on its way in alone", {
    bulk = { "x0:.*bulk.*shifted", "y0:.*bulk copies, each tile in one piece\n" },
    call = scan(u16, { rows(u16, 3), 3 }, { from = { skip = 1 } }),
  })
  for _, T in ipairs { u8, u16, u32, words(2), words(3), ms.vector(u8, 7) } do
    local length, aligned, shifted = math.ceil(rows(T) / 16) * 16, {}, { skip = 1 }
    local shifts_input = T.size % 4 == 0
    case(("stays backwards, in %d-byte elements"):format(T.size), {
      bulk = shifts_input and { "x0:.*shifted.*backwards", "y0:.*copies, mirrored.*backwards" }
        or { "x0:.*copies, mirrored.*backwards", "y0:.*shifted.*backwards" },
      call = scan(T, { length }, {
        reverse = true,
        from = shifts_input and shifted or aligned,
        to = shifts_input and aligned or shifted,
      }),
    })
  end
  -- Its first tile is short, whichever end of the arrays is aligned and whichever way they run.
  for _, skip in ipairs { 0, 5 } do
    local length = math.floor(rows(u16) / 16) * 16 + 3
    case(("is reversed from an odd length, %d elements in"):format(skip), {
      plan = { "the first is 13 rows short" },
      call = scan(u16, { length }, { reverse = true, final = true, from = { skip = skip } }),
    })
    case(("is reversed twice from an odd length, %d elements in"):format(skip), {
      call = function(maker)
        local x = maker:view(u16, { length }, { skip = skip }):flip(1)
        return ms.scan, paths.operator(u16), x, { type = u16, reverse = true }
      end,
    })
  end
  -- A stage that the input and the output take in opposite directions.
  for _, T in ipairs { u8, u16, u32, words(2) } do
    local turned = T.size % 4 == 0 and "x0" or "y0"
    case(("is turned round for %s, in %d-byte elements"):format(turned, T.size), {
      bulk = { turned == "x0" and "x0:.*mirrored, prefetched" or "y0:.*mirrored\n" },
      call = function(maker)
        local verb, f, x, options = scan(T, { rows(T) }, { reverse = turned == "y0" })(maker)
        return verb, f, x:flip(1), options
      end,
    })
  end
  case("stays backwards for a wider result, which lingers", {
    plan = { "goes on while its result is stored" },
    bulk = { "x0:.*backwards", "y0:.*shifted.*backwards" },
    call = function(maker)
      local shape = { rows(u32) }
      return ms.scan, paths.operator(u32), maker:view(u8, shape),
        { type = u32, reverse = true, out = maker:out(u32, shape) }
    end,
  })
  case("is shifted where runs are not whole chunks", {
    bulk = { "x0:.*bulk.*shifted", "x1:.*bulk.*shifted", "y0:.*bulk.*shifted" },
    call = function(maker)
      local shape = { rows(ms.u64) }
      local bytes = maker:view(u8, shape, { skip = 3 })
      local inputs = { bytes, maker:view(ms.u64, shape, { skip = 1 }) }
      return ms.scan, paths.operator(ms.u64), inputs,
        { before = "a + b", after = "ms.u16(a >> 8)", out = maker:out(u16, shape, { skip = 5 }) }
    end,
  })
  case("holds many sequences that are walked backwards", {
    bulk = { "x0:.*bulk.*mirrored", "y0:.*bulk.*mirrored" },
    call = scan(u32, { rows(u32, 5001), 5001 }, { axis = 2, reverse = true, final = true }),
  })
  for _, T in ipairs { u8, u16, ms.u64 } do
    case(("is mirrored, in rows of three %d-byte elements"):format(T.size), {
      bulk = { "x0:.*bulk.*mirrored", "y0:.*bulk.*mirrored" },
      call = scan(T, { rows(T, 3), 3 }, { reverse = true, final = true, from = { skip = 1 } }),
    })
  end
  for _, slice in ipairs {
    { u8, 17 }, { u8, 70001 }, { u16, 1001 }, { u16, 9 }, { ms.vector(u8, 7), 333 }, { u8, 201, 3 },
  } do
    local T, length, columns = slice[1], slice[2], slice[3] or 1
    case(("is cut from a slice of %d by %d by %d bytes"):format(length, columns, T.size), {
      plan = { "x0:.*at a time, .*shifted" },
      call = scan(T, { rows(T, length * columns), length, columns },
        { axis = 2, from = { strides = { (length + 1) * columns + 1, columns, 1 }, skip = 1 } }),
    })
  end
  case("is padded", {
    plan = { "x0:.*staged 16 bytes.*padded.*one piece", "y0:.*staged 16 bytes.*padded" },
    call = scan(words(4), { rows(u32, 16), 4 }),
  })
end)

describe("a tile that threads move", function()
  local case = paths.declarer(it, pending)

  case("steps down a strided row, while its results leave in one piece", {
    plan = { "x0:.*staged 4 bytes", "load at once" },
    bulk = { "x0:.*prefetched by tiles", "y0:.*bulk" },
    call = scan(u32, { rows(u32) }, { from = { strides = { 2 } } }),
  })
  case("steps down a strided row of results", {
    plan = { "y0:.*staged 2 bytes" },
    bulk = { "x0:.*bulk" },
    call = scan(u16, { rows(u16) }, { to = { strides = { 2 } } }),
  })
  case("steps down padded runs of a strip", {
    plan = { "x0:.*staged 16 bytes.*padded.*cache lines", "y0:.*staged 16 bytes.*padded" },
    call = scan(words(8), { rows(u32, 176), 22 }),
  })
  case("goes column by column", {
    plan = { "y0:.*column by column" },
    call = scan(words(8), { rows(u32, 80), 10 }, { to = { strides = { 1, rows(u32, 80) + 1 } } }),
  })
  case("follows several strides", {
    plan = { "x0:.*3 strides", "y0:.*3 strides" },
    call = scan(u16, { rows(u16, 20), 3, 4 }, {
      from = { strides = { 16, 5, 1 } },
      to = { strides = { 20, 1, 4 } },
    }),
  })
  case("has units that cross rows", {
    plan = { "x0:.*3 strides, staged 16 bytes" },
    call = scan(u32, { rows(u32, 3 * 1004), 1004, 3 }, {
      axis = 2,
      from = { strides = { 3 * 1008, 3, 1 } },
    }),
  })
end)

describe("large elements", function()
  local case = paths.declarer(it, pending)
  local Largest = words(256)

  local function folded(shape, count, before)
    return function(maker)
      local inputs = {}
      for position = 1, count do inputs[position] = maker:view(Largest, shape) end
      return ms.scan, paths.operator(u32), inputs,
        { axis = 1, type = u32, before = before, out = maker:out(u32, shape) }
    end
  end

  case("are not staged in sixteen inputs", {
    plan = { "1 chain", "x15:.*no room to stage" },
    call = folded({ support.emulated and 4500 or 9001 }, 16, "a[1] ~ h[100] ~ p[256]"),
  })
  case("are not held a whole row at a time", {
    plan = { "tiles of %d+ rows by 1 columns", "x0:.*staged 16 bytes" },
    call = folded({ 301, 16 }, 1, "a[a[1] % 256 + 1]"),
  })
end)

describe("a map", function()
  local case = paths.declarer(it, pending)

  local function map(T, shape, first, second, to)
    return function(maker)
      local inputs = { maker:view(T, shape, first), maker:view(T, shape, second) }
      return ms.map, paths.operator(T), inputs, { type = T, out = maker:out(T, shape, to) }
    end
  end

  case("takes neighbours together where they are aligned", {
    plan = { "through registers", "x0:.*together", "x1:.*moved 2 bytes", "y0:.*together" },
    call = map(u16, { 100003 }, nil, { skip = 1 }),
  })
  case("stages elements that are not one load", {
    plan = { "map.*: through shared memory", "x1:.*staged 4 bytes" },
    bulk = { "x0:.*bulk.*shifted", "y0:.*bulk.*shifted" },
    call = map(words(3), { 100003 }, { skip = 1 }, { strides = { 2 } }, { skip = 2 }),
  })
  case("transposes one input", {
    plan = { "transposing", "x0:.*staged", "x1:.*moved" },
    call = map(u32, { 301, 203 }, { strides = { 1, 301 } }),
  })
end)
