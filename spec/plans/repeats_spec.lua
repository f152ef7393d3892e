-- Varies by: device
-- Tuned as: small_tiles=0
-- Inputs that repeat take little or no shared memory, and cost no division at each element.
local ms = require "moonstride"
local paths = require "spec.plans.paths"

local u8, u32 = ms.u8, ms.u32
local TILES, PANELS = "through shared memory", "across the columns"

-- Along the second axis, with positions and a second input of another shape.
local function mixing(verb, shape, other, options)
  return function(maker)
    local given = { axis = 2, before = "ms.u32(a * b + c)", check = false }
    for name, value in pairs(options or {}) do given[name] = value end
    local inputs = { maker:view(u32, shape), maker:view(u8, other), ms.index(2) }
    return verb, paths.operator(u32), inputs, given
  end
end

describe("an input that repeats", function()
  local case = paths.declarer(it, pending)

  for name, verb in pairs { scan = ms.scan, reduction = ms.reduce } do
    local length = verb == ms.scan and 301 or 701 -- between one panel and two
    case("is the same in every narrow row of a " .. name, {
      plan = { TILES, "end to end", "x1:.*repeated" },
      call = mixing(verb, { 31, 3001, 3 }, { 3 }),
    })
    case("is the same in every row of panels, in a " .. name, {
      plan = { PANELS, "end to end", "x1:.*repeated" },
      call = mixing(verb, { 3, length, 43 }, { 43 }),
    })
    case("is the same in every column of panels, in a " .. name, {
      plan = { PANELS, "end to end", "x1:.*one column" },
      call = mixing(verb, { 3, length, 43 }, { length, 1 }, { reverse = true }),
    })
    case("follows sequences that lie side by side, in a " .. name, {
      plan = { PANELS, "side by side", "x1:.*one column" },
      call = mixing(verb, { 3, 2003, 61 }, { 3, 2003, 1 }),
    })
  end
  case("is staged where threads would read it far apart", {
    plan = { TILES, "x1:.*staged 16 bytes at a time, taken apart\n" },
    call = mixing(ms.scan, { 301, 1008 }, { 1008 }),
  })
  case("is a position in sequences shorter than a run", {
    plan = { TILES },
    call = function(maker)
      local inputs = { maker:view(u8, { 9001, 5 }, { strides = { 7, 1 } }), ms.index(2) }
      return ms.scan, paths.operator(u8), inputs, { axis = 2, before = "ms.u8(a * b)" }
    end,
  })
  for _, extent in ipairs { 2, 3, 17, 300 } do
    case(("wraps after %d columns of a map"):format(extent), {
      call = function(maker)
        local shape = { 1001, extent }
        return ms.map, "a ~ b * c", {
          maker:view(u8, shape, { strides = { extent + 1, 1 } }):flip(2),
          maker:view(u8, { extent }),
          maker:view(u8, { 1001, 1 }),
        }
      end,
    })
  end
end)
