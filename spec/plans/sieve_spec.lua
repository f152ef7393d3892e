-- Varies by: device
-- How a GPU writes results whose number depends on the data.
local ms = require "moonstride"
local paths = require "spec.plans.paths"

local u8, u32 = ms.u8, ms.u32
local LENGTH, LISTS = 300001, "each warp lists"

describe("a warp's results", function()
  local case = paths.declarer(it, pending)

  for _, rarity in ipairs { 1, 2, 5000 } do
    case(("are segments of about %d"):format(rarity), {
      plan = { LISTS },
      call = function(maker)
        return ms.reduce, paths.operator(u32), maker:view(u32, { LENGTH }),
          { type = u32, heads = maker:flags(LENGTH, rarity), keys = maker:flags(LENGTH, 100) }
      end,
    })
  end

  -- A total lies in an input's place, apart from it, or partly in each.
  for _, each in ipairs {
    { u8, u8 }, { u8, ms.u64 }, { u32, ms.u64 }, { ms.u64, u32 },
    { ms.vector(u8, 7) }, { ms.vector(u32, 16), nil, 30001 }, { ms.vector(u32, 100), nil, 3001 },
  } do
    local from, T, length = each[1], each[2] or each[1], each[3] or LENGTH
    case(("are segments of %s as %s"):format(tostring(from), tostring(T)), {
      call = function(maker)
        return ms.reduce, ms.ops.add, maker:view(from, { length }, { skip = 1 }),
          { type = T, keys = maker:flags(length, 7) }
      end,
    })
  end
  case("are segments of inputs too large to stage", {
    plan = { "x0:.*no room" },
    call = function(maker)
      local inputs = {}
      for position = 1, 8 do inputs[position] = maker:view(ms.vector(ms.u64, 128), { 301 }) end
      return ms.reduce, ms.ops.max, inputs, { before = "a[1] ~ h[128]", keys = maker:flags(301, 5) }
    end,
  })
end)

describe("what a filter keeps", function()
  local case = paths.declarer(it, pending)

  -- A warp's list takes all its turns, several, or one; and is made bit by bit or row by row.
  for _, rarity in ipairs { 1, 2, 5, 9, 5000 } do
    case(("is bytes and positions, one in %d"):format(rarity), {
      plan = { LISTS },
      call = function(maker)
        local inputs = { maker:flags(LENGTH, rarity), maker:view(u8, { LENGTH }), ms.index(1) }
        return ms.filter, "a", inputs
      end,
    })
  end
  case("comes in bursts", {
    call = function(maker)
      return ms.filter, "b // 1000 % 7 == 3", { maker:view(ms.u16, { LENGTH }), ms.index(1) }
    end,
  })
  case("is of an odd size, and starts anywhere", {
    bulk = { "x0:.*shifted" },
    call = function(maker)
      return ms.filter, "a[2] > 9", maker:view(ms.vector(u8, 7), { LENGTH }, { skip = 1 })
    end,
  })
  case("is of a reversed view, a stepped one and a constant", {
    plan = { "x2:.*repeated" },
    call = function(maker)
      return ms.filter, "(a ~ b ~ c) % 3 == 0", {
        maker:view(u8, { LENGTH }):flip(1),
        maker:view(u32, { LENGTH }, { strides = { 3 } }),
        maker:view(ms.u16, { 1 }),
      }
    end,
  })
  case("is large", {
    call = function(maker)
      return ms.filter, "a[2] % 3 == 0", maker:view(ms.vector(u32, 40), { 5001 })
    end,
  })
  case("is too large to stage", {
    plan = { "x0:.*no room" },
    call = function(maker)
      local inputs = {}
      for position = 1, 8 do inputs[position] = maker:view(ms.vector(ms.u64, 128), { 301 }) end
      return ms.filter, "a[1] > h[128]", inputs
    end,
  })

  it("is decided on real elements alone", function()
    assert.equal(LENGTH, ms.filter("100 // a > 0", ms.full(LENGTH, 1, u8)).size)
    ms.sync()
  end)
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
