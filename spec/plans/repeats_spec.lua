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

  for name, verb in pairs {
  scan = ms.scan, reduction = ms.reduce } do
    case("is the same in every narrow row of a " .. name, {
      plan = { TILES, "end to end", "x1:.*repeated" },
      call = mixing(verb, { 31, 3001, 3 }, { 3 }),
    })
    case("is the same in every row of panels, in a " .. name, {
      plan = { PANELS, "end to end", "x1:.*repeated" },
      call = mixing(verb, { 15, 401, 43 }, { 43 }),
    })
    case("is the same in every column of panels, in a " .. name, {
      plan = { PANELS, "end to end", "x1:.*one column" },
      call = mixing(verb, { 15, 401, 43 }, { 401, 1 }, { reverse = true }),
    })
    case("follows sequences that lie side by side, in a " .. name, {
      plan = { PANELS, "side by side", "x1:.*one column" },
      call = mixing(verb, { 3, 2003, 61 }, { 3, 2003, 1 }),
    })
  end
  case("is staged where threads would read it far apart", {
    plan = { TILES, "x1:.*staged 16 bytes at a time\n" },
    call = mixing(ms.scan, { 301, 1008 }, { 1008 }),
  })
  case("is a position in sequences shorter than a run", {
    plan = { TILES },
    call = function(maker)
      local inputs = { maker:view(u8, { 9001, 5 }, { strides = { 7, 1 } }), ms.index(2) }
      return ms.scan, paths.operator(u8), inputs, { axis = 2, before = "ms.u8(a * b)" }
    end,
  })
  for _, extent in ipairs {
  2, 3, 17, 300 } do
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

-- Along the second of three axes. Each type in `levels` is an input with one column, of which the
-- first is every third element of another array.
local function with_levels(verb, T, shape, levels, options)
  return function(maker)
    local column, inputs, terms = { shape[1], shape[2], 1 }, { maker:view(T, shape) }, {
  "a"
}
    for place, Level in ipairs(levels) do
      local layout = place == 1 and { strides = { 3 * shape[2], 3, 1 }, skip = 1 } or nil
      local name = ("bcde"):sub(place, place)
      inputs[place + 1] = maker:view(Level, column, layout)
      terms[place + 1] = Level.kind == "vector" and ("T(%s[1] ~ %s[3])"):format(name, name)
        or ("T(%s)"):format(name)
    end
    local given = { axis = 2, type = T, check = false }
    given.before = ms.fn(table.concat(terms, " + "), { T = T })
    for name, value in pairs(options or {}) do given[name] = value end
    if given.heads then
      given.heads = maker:flags(shape[1] * shape[2], 50):reshape(column):broadcast(shape)
    end
    return verb, paths.operator(T), inputs, given
  end
end

describe("inputs that are the same in every column", function()
  local case = paths.declarer_of("x1:.*one column for all", it, pending)
  local mixed = { u8, ms.u64, ms.vector(u8, 3), ms.vector(u32, 3) }
  local wide = paths.MANY_CHAINS * 600 + 1

  for name, verb in pairs {
    scan = ms.scan, reduction = ms.reduce } do
    case("lie side by side in the panels of a " .. name, { PANELS, "x4:.*one column" },
      with_levels(verb, u32, { 1, 3001, 133 }, mixed, { reverse = true }))
    case("serve packs that are cut short in a " .. name, { PANELS },
      with_levels(verb, u8, { 3, 1201, 135 }, { u8 }))
    case("serve the narrow rows of a " .. name, { TILES, "x4:.*one column" },
      with_levels(verb, u32, { 7, 3001, 3 }, mixed))
    case("serve a warp for each column in a " .. name, { TILES },
      with_levels(verb, ms.u64, { 2, 2001, 19 }, { ms.vector(ms.u64, 4) }))
  end
  case("serve strips whose last pack is filled up", { PANELS, "overlap" },
    with_levels(ms.scan, u8, { 1, 901, 2001 }, { u8, u8 }))
  case("serve blocks that descend", { "descend" },
    with_levels(ms.scan, u8, { 1, 211, wide }, { u8 }))
  case("serve a panel that is one run", { "takes all the rows" },
    with_levels(ms.scan, u8, { 1, 33, 40001 }, { u8 }))
  case("do not lend their place to a result", { TILES },
    with_levels(ms.scan, u32, { 1, 30001, 3 }, { u32 }, { before = "b" }))
  for name, columns in pairs {
    panels = 133, tiles = 3 } do
    case("start the segments of " .. name, { "heads:.*one column" },
      with_levels(ms.scan, u32, { 2, 3001, columns }, { u32 }, { heads = true }))
  end
end)
