-- Varies by: device
-- Chains of panels that use their scratch memory again and again.
local ms = require "moonstride"
local paths = require "spec.plans.paths"

local u8, u32 = ms.u8, ms.u32

-- Rings and short panels need arrays of so many times paths.BYTES.
local LARGE = 4.8

-- Floats keep a reduction from tall tiles. These are whole numbers, so devices agree exactly.
local IN_FLOATS = ms.fn("ms.f64(compose(ms.u32(a), ms.u32(b)))", { compose = paths.operator(u32) })

local function tall(columns, T) return paths.rows(T or u8, columns / LARGE) end

describe("chains that go round a ring", function()
  local case = paths.declarer_of("posts in a ring", it, pending)

  -- Rings are for large arrays, which are made here by repeating noise.
  local function scan_of_bytes(shape, options)
    return function(maker)
      local total = shape[1] * shape[2] * shape[3]
      local noise = maker:view(u8, { 1000003 })
      local x = ms.map("ms.u8(a + b // 7)", {
        noise:strided { shape = { math.ceil(total / #noise), #noise }, strides = { 0, 1 } },
        ms.index(1),
      }):reshape { -1 }:slice(1, 1, total):reshape(shape)
      options.axis, options.check = 2, false
      local operator = options.type == ms.f64 and IN_FLOATS or paths.operator(options.type)
      return options.final and ms.scan or ms.reduce, operator, x, options
    end
  end

  case("let unaligned rows lie in one piece", { "x0:.*one piece" },
    scan_of_bytes({ 1, tall(901), 901 }, { type = u8, final = true }))
  case("hold sequences end to end", { "end to end" },
    scan_of_bytes({ tall(1301 * 96), 1301, 96 }, { type = ms.u64, final = true }))
  case("hold sequences side by side", { "side by side" },
    scan_of_bytes({ 3, tall(3 * 901), 901 }, { type = u8, final = true }))
  case("reduce to floats, in strips", { "%d chains" },
    scan_of_bytes({ 1, tall(2000), 2000 }, { type = ms.f64 }))
  case("reduce whole rows in blocks of more warps", { "1 chain", "384 threads" },
    scan_of_bytes({ 1, tall(521), 521 }, { type = ms.f64 }))
  case("hand their results on", { "hands its result" },
    scan_of_bytes({ 1, tall(64 * paths.MANY_CHAINS), 64 * paths.MANY_CHAINS },
      { type = u32, final = true }))
end)

describe("panels of narrow elements in a large array", function()
  local case = paths.declarer_of("threads across the columns", it, pending)
  local T = ms.vector(u8, 33)

  for _, columns in ipairs { 17, 33, 50 } do
    case(("stagger their threads over %d columns"):format(columns), { "every fourth pack" },
      function(maker)
        local Crowding = ms.vector(u8, 43)
        local shape = { tall(columns, Crowding), columns }
        local x = maker:view(Crowding, shape, { strides = { 1, 7 } }):clone { order = "C" }
        return ms.scan, paths.operator(Crowding), x, { axis = 1, check = false }
      end)
  end

  -- Such panels have about 80 rows, but one that is a single run must have them all.
  for _, length in ipairs { 81, 100, 128, 129 } do
    case(("take %d rows"):format(length), {}, function(maker)
      local columns = math.floor(LARGE * paths.BYTES / T.size / length / 32) * 32
      local x = maker:view(T, { length, columns }, { strides = { 997, 1 } })
      return ms.scan, paths.operator(T), x, { axis = 1, check = false }
    end)
  end
end)

describe("a plan", function()
  it("keeps scratch under 1% of long columns, whatever is summed", function()
    local x = ms.zeros({ 2 ^ 19, 1024 }, u8, { device = "cpu" })
    local heads = ms.zeros(2 ^ 19, ms.bool, { device = "cpu" })
    for _, options in ipairs { { type = ms.i64 }, { type = u8, heads = heads }, { type = u8 } } do
      options.axis, options.architecture = 1, 90
      local plan = ms.explain(ms.scan, ms.ops.add, x, options).plan
      assert.is_true(tonumber(plan:match "(%d+) bytes of scratch") < x.size / 100, plan)
    end
  end)

  it("does so in a pipeline, or else has none", function()
    local piped = 0
    for _, columns in ipairs { 33, 501, 1901, 2003, 5473, 9001 } do
      for _, bytes in ipairs { 2 ^ 26, 2 ^ 28 } do
        local x = ms.zeros({ math.ceil(bytes / columns), columns }, u8, { device = "cpu" })
        local plan = ms.explain(ms.scan, ms.ops.max, x, { axis = 1, architecture = 90 }).plan
        if plan:find "pipeline" then
          piped = piped + 1
          assert.is_true(tonumber(plan:match "(%d+) bytes of scratch") < x.size / 100, plan)
        end
        x:free()
      end
    end
    assert.is_true(piped >= 6 and piped < 12)
  end)

  it("does so for batches of narrow parts", function()
    for _, length in ipairs { 300, 700 } do
      local shape = { math.floor(2 ^ 29 / 1300 / length), length, 100 }
      local x = ms.zeros(shape, ms.vector(u8, 13), { device = "cpu" })
      local plan = ms.explain(ms.scan, ms.ops.add, x, { axis = 2, architecture = 90 }).plan
      assert.is_true(tonumber(plan:match "(%d+) bytes of scratch") < x.size * 13 / 100, plan)
    end
  end)
end)
