-- Element sizes and shapes that nobody chose, for the sweep. They are the same in every run.
local survey = require "bench.survey"

local COMMON_SIZES = { 1, 1, 2, 2, 4, 4, 8, 12, 16, 24, 32 }

---Each is to be scanned along its second axis, and has from `bytes` to a quarter more.
---@param count integer
---@param bytes number
---@param sizes? integer[] to draw from. By default any up to 64, and mostly common ones
---@return {size: integer, shape: integer[]}[]
local function random_shapes(count, bytes, sizes)
  local state, cases = 1, {}
  local function fraction() -- math.random differs from one Lua to the next
    state = state * 48271 % 2147483647
    return state / 2147483647
  end
  local function extent(most) return math.floor(2 * (most / 2) ^ fraction()) end
  local function one_of(list) return list[math.ceil(fraction() * #list)] end

  while #cases < count do
    local size = sizes and one_of(sizes) or fraction() < 2 / 3 and one_of(COMMON_SIZES)
      or math.ceil(fraction() * 64)
    local shape = { 1, extent(1e7), fraction() < 1 / 5 and 1 or extent(1e5) }
    local filled = fraction() < 1 / 5 and 2 or 1 -- one long sequence, or a batch
    shape[filled] = 0
    shape = survey.shape_of(shape, bytes / size, math.ceil)
    if shape[filled] >= 4 then cases[#cases + 1] = { size = size, shape = shape } end
  end
  return cases
end

return random_shapes
