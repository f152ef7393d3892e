-- Varies by: device
-- Tuned as: small_tiles=0
-- Inputs that are the same in every column have only one of them staged.
local ms = require "moonstride"
local paths = require "spec.plans.paths"

local u8, u32 = ms.u8, ms.u32
local TILES, PANELS = "through shared memory", "across the columns"

-- Along the second of three axes. Each type in `levels` is an input with one column, of which the
-- first is every third element of another array.
local function with_levels(verb, T, shape, levels, options)
  return function(maker)
    local column, inputs, terms = { shape[1], shape[2], 1 }, { maker:view(T, shape) }, { "a" }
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

  for name, verb in pairs { scan = ms.scan, reduction = ms.reduce } do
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
    with_levels(ms.scan, u8, { 1, 211, paths.MANY_CHAINS * 600 + 1 }, { u8 }))
  case("serve a panel that is one run", { "takes all the rows" },
    with_levels(ms.scan, u8, { 1, 33, 40001 }, { u8 }))
  case("do not lend their place to a result", { TILES },
    with_levels(ms.scan, u32, { 1, 30001, 3 }, { u32 }, { before = "b" }))
  case("do not do so where no other input has its size", { TILES, "y0: 4%-byte" }, function(maker)
    local inputs = { maker:view(u8, { 30001, 3 }), maker:view(u32, { 30001, 1 }) }
    return ms.scan, paths.operator(u32), inputs, { axis = 1, type = u32, before = "ms.u32(a + b)" }
  end)
  for name, columns in pairs { panels = 133, tiles = 3 } do
    case("start the segments of " .. name, { "heads:.*one column" },
      with_levels(ms.scan, u32, { 2, 3001, columns }, { u32 }, { heads = true }))
  end
end)

describe("a reduction whose columns fit a panel only once its rows have gaps", function()
  paths.declarer(it, pending)("writes nothing before its results", {
    plan = { "threads across the columns", "has a gap" },
    call = function(maker)
      local Seven, shape = ms.vector(ms.u8, 7), { 1, 64, 193 }
      local level = maker:view(Seven, { 64, 1 })
      local inputs = { maker:view(Seven, shape), maker:view(ms.u8, shape), level, level, level }
      local before = ms.fn "function(a, b, c, d, e) return a[1] + b + c[1] + d[1] + e[1] end"
      return ms.reduce, ms.ops.add, inputs,
        { axis = 2, type = ms.u16, before = before, out = maker:out(ms.u16, { 1, 193 }) }
    end,
  })
end)
