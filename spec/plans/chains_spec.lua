-- Varies by: device
-- Tuned as: small_tiles=0
-- Every way in which a GPU's tiles learn what lies above them.
local ms = require "moonstride"
local paths = require "spec.plans.paths"

local rows, scan, MANY = paths.rows, paths.scan, paths.MANY_CHAINS
local u8, u32 = ms.u8, ms.u32

local function words(count) return ms.vector(u32, count) end
local function multiple_of_16(count) return math.floor(count / 16) * 16 end

describe("tiles that look back", function()
  local case = paths.declarer(it, pending)

  case("form one chain", {
    plan = { "1 chain of %d%d+ tiles\n", "looks back.*8 warps" },
    call = scan(u32, { rows(u32) }, { final = true }),
  })
  case("hold long sequences end to end", {
    plan = { "1 chain.*end to end", "looks back" },
    call = scan(u32, { 3, rows(u32, 3) }, { axis = 2, init = 77, exclusive = true }),
  })
  case("hold long sequences of bytes end to end", {
    plan = { "1 chain.*end to end" },
    call = scan(u8, { 5, rows(u8, 5) }, { axis = 2, init = 77, final = true }),
  })
  case("hold sequences of about a tile end to end", {
    plan = { "1 chain.*end to end" },
    call = scan(u32, { rows(u32, 9001), 9001 }, { axis = 2, init = 77, exclusive = true }),
  })
  case("hold aligned sequences side by side", {
    plan = { "2 chains.*side by side", "looks back" },
    call = scan(u32, { 2, multiple_of_16(rows(u32, 2)) }, { axis = 2, final = true }),
  })
  case("have two warps to a column", {
    plan = { "1 chain", "looks back.*2 warps" },
    call = scan(words(8), { rows(words(8), 3), 3 }),
  })
  case("have one warp to a column", {
    plan = { "2 chains", "looks back.*1 warp " },
    call = scan(words(8), { rows(u32, 112), 14 }),
  })
  case("lie in strips of sequences side by side", {
    plan = { "4 chains.*side by side", "looks back" },
    call = scan(words(8), { 2, rows(u32, 256), 16 }, { axis = 2 }),
  })
  case("lie in strips of sequences end to end", {
    plan = { "2 chains.*end to end", "looks back" },
    call = scan(words(8), { rows(u32, 501 * 128), 501, 16 }, { axis = 2 }),
  })
  case("post wide totals, and load in turn", {
    plan = { "1 chain", "at most %d+ tiles load at once" },
    call = scan(words(19), { rows(words(19)) }),
  })
  case("keep totals of many bytes in words", {
    plan = { "through shared memory", "1 chain" },
    call = scan(ms.vector(u8, 45), { rows(u8, 45) }, { final = true }),
  })
  case("restart such totals", {
    plan = { "through shared memory", "1 chain.*end to end" },
    call = scan(ms.vector(u8, 45), { rows(u8, 3001 * 45), 3001 }, { axis = 2 }),
  })
  case("post totals too large for registers", {
    plan = { "1 chain" },
    call = scan(words(67), { rows(words(67), 4) }),
  })
  case("keep floats apart from their base", {
    plan = { "1 chain" },
    call = function(maker)
      local Tagged = ms.struct { { "code", u32 }, { "count", ms.f64 } }
      local names = { Tagged = Tagged, compose = paths.operator(u32) }
      local shape = { rows(u32) }
      return ms.scan, ms.fn("Tagged(compose(a.code, b.code), a.count + b.count)", names),
        maker:view(u32, shape), {
          before = ms.fn("Tagged(a, 1)", names),
          after = "ms.u32(a.code + math.floor(a.count))",
          out = maker:out(u32, shape),
        }
    end,
  })
  case("restart at segments within sequences", {
    plan = { "1 chain.*end to end", "heads:" },
    call = function(maker)
      local verb, f, x, options = scan(u32, { 2, rows(u32, 2) }, { axis = 2 })(maker)
      options.heads = maker:flags(rows(u32, 2), 200000)
      return verb, f, x, options
    end,
  })
  case("reduce", {
    plan = { "1 chain.*end to end" },
    call = function(maker)
      return ms.reduce, paths.operator(u32), maker:view(u32, { 3, rows(u32, 3) }, { skip = 1 }),
        { axis = 2, type = u32, out = maker:out(u32, { 3 }) }
    end,
  })
  case("count segments", {
    plan = { "1 chain", "tally:" },
    call = function(maker)
      return ms.reduce, paths.operator(u32), maker:view(u32, { rows(u32) }),
        { type = u32, keys = maker:flags(rows(u32), 30000), reverse = true }
    end,
  })
  case("count what a filter keeps", {
    plan = { "1 chain", "tally:" },
    call = function(maker)
      return ms.filter, "a % 5 == 0", { maker:view(u32, { rows(u32) }), ms.index(1) }
    end,
  })
end)

describe("relayed tiles", function()
  local case = paths.declarer(it, pending)
  local RELAYED = "hands its result to the next"

  case("lie in strips", {
    plan = { RELAYED },
    call = scan(words(16), { rows(u32, 64 * MANY), 4 * MANY }),
  })
  case("hold sequences end to end", {
    plan = { RELAYED, "end to end" },
    call = scan(words(16), { 2, 301, 4 * MANY }, { axis = 2 }),
  })
  case("hold sequences side by side", {
    plan = { RELAYED, "side by side" },
    call = scan(u32, { MANY, 50000 }, { axis = 2 }),
  })
end)

describe("tiles of whole sequences", function()
  local case = paths.declarer(it, pending)

  for _, length in ipairs { 3, 16, 21 } do
    case(("hold sequences of %d bytes, which a thread reads 16 at once"):format(length), {
      plan = { length == 16 and "none waits" or "end to end" },
      call = scan(u8, { 20001, length },
        { axis = 2, final = true, from = { strides = { length + 1, 1 } } }),
    })
  end
end)
