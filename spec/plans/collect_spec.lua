-- Varies by: device
-- How a GPU gathers results whose number depends on the data.
local ms = require "moonstride"
local paths = require "spec.plans.paths"

local u8, u32 = ms.u8, ms.u32
local LENGTH, COLLECTS = 300001, "each warp collects"

describe("a warp's results", function()
  local case = paths.declarer(it, pending)

  for _, rarity in ipairs { 1, 2, 5000 } do
    case(("are bytes and positions, one in %d"):format(rarity), {
      plan = { COLLECTS },
      call = function(maker)
        local inputs = { maker:flags(LENGTH, rarity), maker:view(u8, { LENGTH }), ms.index(1) }
        return ms.filter, "a", inputs
      end,
    })
    case(("are segments of about %d"):format(rarity), {
      plan = { COLLECTS },
      call = function(maker)
        return ms.reduce, paths.operator(u32), maker:view(u32, { LENGTH }),
          { type = u32, heads = maker:flags(LENGTH, rarity), keys = maker:flags(LENGTH, 100) }
      end,
    })
  end
  case("are of an odd size", {
    plan = { COLLECTS },
    call = function(maker)
      return ms.filter, "a[2] > 9", maker:view(ms.vector(u8, 7), { LENGTH })
    end,
  })
  case("go straight out if they are large", {
    plan = { "tiles\neach tile looks back.*\n%d+ blocks" },
    call = function(maker)
      return ms.filter, "a[2] % 3 == 0", maker:view(ms.vector(u32, 40), { 5001 })
    end,
  })
end)

describe("room that is guessed from the latest call", function()
  local function numbers(count) return ms.range(1, count) end

  it("holds whatever a filter keeps", function()
    local x, step = numbers(LENGTH), nil
    local function keep(number) return number % step == 0 end
    for _, each in ipairs { 1000, 1, 2, 3, LENGTH + 1, 2 } do
      step = each
      local kept = ms.filter(keep, x)
      assert.equal(math.floor(LENGTH / step), kept.size)
      if kept.size > 0 then assert.equal(x:slice(1, step, -1, step):tobytes(), kept:tobytes()) end
    end
  end)

  it("holds however many segments there are", function()
    local x = numbers(300000)
    for _, step in ipairs { 3, 1, 1000, 2 } do
      local keys = ms.map(function(number) return ms.i32((number - 1) / step) end, x)
      local lasts = ms.reduce(ms.ops.max, x, { keys = keys })
      assert.equal(x:slice(1, step, -1, step):tobytes(), lasts:tobytes())
    end
  end)
end)
