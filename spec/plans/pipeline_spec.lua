-- Varies by: device
-- Tuned as: small_tiles=0,pipeline_bytes=1,relay_chains=20
-- Panels whose walking, looking back and moving are done by different warps.
local ms = require "moonstride"
local paths = require "spec.plans.paths"

local rows, scan = paths.rows, paths.scan
local u8, vector = ms.u8, ms.vector

local function down(T, columns, options) return scan(T, { rows(T, columns), columns }, options) end

describe("a pipeline", function()
  local case = paths.declarer_of("in a pipeline", it, pending, "holding")

  case("takes whole rows in packs", { "packs have 4", "x0:.*one piece", "groups of 8" },
    down(u8, 501, { init = 9, exclusive = true, final = true }))
  case("takes a few columns one by one", { "packs have 1" }, down(u8, 67, { carry = 5 }))
  case("has one run if the rows are long", { "448 threads of a block look back" }, down(u8, 1601))
  case("takes strips that end in a short pack", { "overlap", "3 chains" },
    down(u8, 2001, { final = true }))
  case("takes strips in place, backwards", { "gap" },
    down(u8, 2503, { from = "out", to = { skip = 3 }, reverse = true }))
  case("takes whole rows backwards, at an offset", { "y0:.*one piece" },
    down(u8, 333, { from = { skip = 7 }, to = { skip = 7 }, reverse = true }))
  case("takes sequences side by side", { "side by side", "groups of 4" },
    scan(u8, { 2, rows(u8, 2 * 501), 501 }, { axis = 2, init = 9, final = true }))
  case("hands results on, given chains enough", { "hands its result" },
    scan(u8, { 25, 641, 451 }, { axis = 2 }))
  case("goes round a ring", { "posts in a ring" },
    scan(u8, { 2 * rows(u8, 1601), 1601 }, { from = "out" }))
  case("ends in a panel of few rows", { "of 2 tiles" }, scan(u8, { 201, 501 }, { final = true }))

  local SHAPES = { { 2, 333 }, { 3, 133 }, { 3, 777 }, { 7, 201 }, { 7, 1001 }, { 13, 133 } }
  for _, shape in ipairs(SHAPES) do
    case(("computes %d bytes in %d columns"):format(shape[1], shape[2]), {},
      down(vector(u8, shape[1]), shape[2], { final = true }))
  end

  case("chooses between elements in words", { "kept in words" }, function(maker)
    local T = vector(u8, 5)
    return ms.scan, "b[5] < 3 and b or a", maker:view(T, { rows(T, 258), 258 }), { axis = 1 }
  end)
  for _, shape in ipairs { { 1, 4001, 1024 }, { 33, 1201, 139 } } do
    case(("chooses signed bytes in (%s)"):format(table.concat(shape, ", ")), {}, function(maker)
      return ms.scan, "b < -120 and b or a", maker:view(ms.i8, shape), { axis = 2 }
    end)
  end
  case("starts each column from a value of its own", {}, function(maker)
    local verb, f, x, options = down(u8, 501)(maker)
    options.init = maker:view(u8, { 501 })
    return verb, f, x, options
  end)
  case("reads an input that repeats", { "x1:.*repeated" }, function(maker)
    local verb, f, x, options = down(u8, 501)(maker)
    options.before = "ms.u8(a + b)"
    return verb, f, { x, maker:view(u8, { 1, 501 }) }, options
  end)
end)

describe("a plan", function()
  local function is_piped(f, x, options)
    options.axis, options.architecture = 1, options.architecture or 90
    return ms.explain(ms.scan, f, x, options).plan:find "pipeline" ~= nil
  end
  local x = ms.zeros({ 4001, 502 }, u8, { device = "cpu" })

  it("has no pipeline where the engine cannot move the panels", function()
    assert.is_true(is_piped(ms.ops.max, x, {}))
    assert.is_false(is_piped(ms.ops.max, x:slice(2, 2, -1), {}))
    assert.is_false(is_piped(ms.ops.max, x, { architecture = 80 }))
  end)
end)
