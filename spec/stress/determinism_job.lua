-- The scripts of spec/c/whitebox_determinism_test.c. Only a real GPU does them at full size.
-- luacheck: globals repeat_scans compete count_by
local ms = require "moonstride"

local SIZE, RUNS = 2 ^ 24, 1000
if os.getenv("MS_EMULATOR_ARCHITECTURE") then
  SIZE, RUNS = 2 ^ 16, 3
elseif ms.device() == "cpu" then
  SIZE, RUNS = 2 ^ 18, os.getenv("MOONSTRIDE_LONG") and 1000 or 20
end
SIZE = math.floor(SIZE)

local function random(shape, T) return ms.random(shape, T, { seed = 1 }) end

local function words_of(x) return x:reshape { -1 }:view(ms.u32) end

-- Sets a flag on the device, so that the runs are queued with no wait between them.
local function note_difference(flag, left, right)
  left, right = words_of(left), words_of(right)
  ms.foreach(#left, function(i)
    if left[i] ~= right[i] then flag[1] = true end
  end)
end

local function check_repeats(name, x, scan)
  local first, out = scan(x), scan(x)
  local differs = ms.zeros(1, ms.bool)
  for _ = 1, RUNS do
    words_of(out):assign(0)
    note_difference(differs, first, scan(x, out))
  end
  assert(not differs[1], name .. ": the bits changed between runs")
  local words = words_of(out)
  words[-1] = words[-1] == 0 and 1 or 0
  note_difference(differs, first, out)
  assert(differs[1], name .. ": the comparison misses a changed word")
end

local function sum_down(x, out) return ms.scan("a + b", x, { axis = 1, out = out }) end

-- The totals that tiles exchange are one word, a few, and many.
function repeat_scans()
  check_repeats("one row", random(SIZE + 5, ms.f32), sum_down)
  check_repeats("a small array", random(math.floor(SIZE / 32) + 5, ms.f32), sum_down)
  check_repeats("tiles held in registers", random(2 * SIZE + 5, ms.f32), sum_down)
  check_repeats("complex", random(math.floor(SIZE / 4) + 5, ms.c128), sum_down)
  check_repeats("columns", random({ math.floor(SIZE / 24), 24 }, ms.f32), sum_down)
end

local busy

function compete()
  busy = busy or random(SIZE, ms.f32)
  local out = sum_down(busy)
  for _ = 1, math.min(RUNS, 20) do sum_down(busy, out) end
  out:free()
  ms.sync()
end

function count_by(step, divisor)
  local sums = ms.scan("a + b", ms.full(math.floor(SIZE / divisor), step, ms.u32), {
    type = ms.u32,
    check = false,
  })
  ms.foreach(#sums, function(i) assert(sums[i] == i * step, "a wrong sum") end)
  ms.sync()
end
