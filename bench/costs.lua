-- What a call of moonstride costs beside moving its data, by the wall clock.
local ms = require "moonstride"

local costs = {}

local ROUNDS = 21 -- the first two or three also fill the pool of memory
local SMALL, MEDIUM = 1024, 1048576

local function wall_seconds(work)
  ms.sync()
  return ms.time(function()
    work()
    ms.sync()
  end, { device = "cpu" })
end

local function warm_ones(size)
  local x = ms.full(size, 1, ms.f32)
  assert(ms.scan("a + b", x)[size] == size, "the sum is wrong")
  return x
end

---Results are left to the collector, as a script would leave them.
local function warm_call(size, calls)
  local x, times = warm_ones(size), {}
  for round = 1, ROUNDS do
    times[round] = wall_seconds(function()
      for _ = 1, calls do ms.scan("a + b", x) end
    end) / calls
  end
  table.sort(times)
  return times[math.ceil(ROUNDS / 2)]
end

---@param shrink integer
---@return number seconds
function costs.small(shrink) return warm_call(SMALL, math.ceil(2000 / shrink)) end

---@param shrink integer
---@return number seconds
function costs.medium(shrink) return warm_call(MEDIUM, math.ceil(200 / shrink)) end

---@return integer
function costs.launches()
  local x = warm_ones(SMALL)
  local before = ms.stats().launches
  ms.scan("a + b", x)
  return ms.stats().launches - before
end

---The first scan of a process. The data is made without a kernel, so that loading the compiler is
---counted too.
---@param compiles boolean whether the cache is empty
---@param size integer
---@return number seconds
function costs.first_call(compiles, size)
  local Affine = ms.struct { { "gain", ms.f32 }, { "bias", ms.f32 } }
  local function compose(p, q) return Affine(p.gain * q.gain, p.bias * q.gain + q.bias) end
  local halves = ms.array({ 0.5 }, ms.f32, { device = "cpu" }):tobytes():rep(size)
  local inputs, h = { ms.frombytes(halves, ms.f32), ms.frombytes(halves, ms.f32) }, nil
  local before = ms.stats().compiles
  local seconds = wall_seconds(function()
    h = ms.scan(compose, inputs, { before = Affine, after = "a.bias" })
  end)
  assert((ms.stats().compiles > before) == compiles, "the cache was not as expected")
  assert(h[2] == 0.75 and math.abs(h[size] - 1) < 1e-5, "the recurrence is wrong")
  return seconds
end

return costs
