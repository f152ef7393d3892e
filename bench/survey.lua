-- Checks and times one of bench/jobs.lua in one shape.
local ms = require "moonstride"
local measure = require "bench.measure"

local survey = {}

local BYTES, CHECKED_BYTES = 2 ^ 31, 2 ^ 24

---`pattern` has 0 for the extent that makes up so many `elements`.
---@param pattern integer[]
---@param elements number
---@param round fun(extent: number): integer
---@return integer[]
function survey.shape_of(pattern, elements, round)
  local shape = {}
  for _, extent in ipairs(pattern) do elements = elements / math.max(extent, 1) end
  for axis, extent in ipairs(pattern) do shape[axis] = extent > 0 and extent or round(elements) end
  return shape
end

---`cell.shape` is such a pattern. `cell.along` goes to the job.
local function prepare(job, cell, bytes, device)
  local shape, arrays = survey.shape_of(cell.shape, bytes / job.weight, math.ceil), {}
  local function data(T, below, extents)
    local draws = ms.random(extents or shape, ms.u16, { seed = #arrays, device = device })
    local limit = below or 2
    arrays[#arrays + 1] = ms.map(function(draw) return T(draw % limit) end, draws)
    draws:free()
    return arrays[#arrays]
  end
  local verb, f, x, options = job.make(data, shape, cell.along)
  return { verb = verb, f = f, x = x, options = options, arrays = arrays }
end

local function run(call) return { call.verb(call.f, call.x, call.options) } end

---Gives the bytes of the arrays among the values, and frees all but `kept`.
local function release(values, kept)
  local bytes = 0
  for _, array in ipairs(values) do
    if type(array) ~= "number" then
      bytes = bytes + array.size * array.type.size
      if not rawequal(array, kept) then array:free() end
    end
  end
  return bytes
end

local function outcome(job, cell, device)
  local results = run(prepare(job, cell, CHECKED_BYTES, device))
  for position, result in ipairs(results) do
    results[position] = type(result) == "number" and result or result:tobytes()
  end
  return table.concat(results)
end

---Compares the default device with the CPU, on a smaller array.
function survey.check(job, cell)
  assert(outcome(job, cell, ms.device()) == outcome(job, cell, "cpu"),
    ("%s is wrong in shape %s"):format(job.name, table.concat(cell.shape, ", ")))
end

---@return number rate the bytes that the call must read and write, each second
function survey.rate(job, cell)
  local call = prepare(job, cell, BYTES, ms.device())
  local out = call.options and call.options.out
  local written = release(run(call), out)
  local seconds = measure.seconds(function() release(run(call), out) end)
  release { out }
  return (release(call.arrays) + written) / seconds
end

return survey
