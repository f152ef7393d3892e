-- Looks for cliffs: sums over many element sizes, lengths and splits, and then other everyday
-- calls, each as a percent of a copy.
-- usage: scripts/run bench/sweep.lua [sizes] [lengths] [splits] [narrow-splits] [outer] [inner]
--                                    [middle] [smaller] [whole] [mixed] [random] [scans]
--                                    [operators] [reductions] [compactions] [maps]
package.path = arg[0]:gsub("[^/]*$", "") .. "../?.lua;" .. package.path
local ms = require "moonstride"
local elements = require "bench.elements"
local jobs = require "bench.jobs"
local measure = require "bench.measure"
local random_shapes = require "bench.random_shapes"
local survey = require "bench.survey"

local GIBIBYTE = 2 ^ 30
local type_of_size = elements.type_of_size

---Times a scan with `op`, whose result `check(out, x)` then sees.
local function seconds_to_scan(op, shape, axis, T, check)
  local x, out = ms.random(shape, T), ms.zeros(shape, T)
  local options = { axis = axis, type = T, out = out }
  local seconds = measure.seconds(function()
    ms.scan(op, x, options)
  end)
  check(out, x)
  local bytes = 2 * x.size * T.size
  x:free()
  out:free()
  return seconds, bytes
end

local function seconds_to_sum(shape, axis, T, word)
  return seconds_to_scan(ms.ops.add, shape, axis, T, function(out, x)
    measure.expect_recurrence(function(previous, result, step)
      return word(previous + step) ~= result
    end, T == word and out or out:view(word), { T == word and x or x:view(word) }, axis)
  end)
end

local function seconds_to_apply(op, shape, axis, T)
  return seconds_to_scan(op, shape, axis, T, function(out, x)
    measure.expect_recurrence(function(previous, result, step)
      return op(previous, step) ~= result
    end, out, { x }, axis)
  end)
end

local copy_rate = measure.copy_rate(GIBIBYTE)

local function report(label, seconds, bytes)
  print(("%-34s %10.1f us %6.1f%%"):format(label, seconds * 1e6, bytes / seconds / copy_rate * 100))
  io.stdout:flush()
end

local function sweep_splits(T, extents)
  for _, extent in ipairs(extents) do
    local other = math.floor(GIBIBYTE / T.size / extent)
    for _, shape in ipairs { { extent, other }, { other, extent } } do
      for axis = 1, 2 do
        local label = ("%s (%d, %d), axis %d"):format(T.name, shape[1], shape[2], axis)
        report(label, seconds_to_sum(shape, axis, T, T))
      end
    end
  end
end

local sweeps = {}

function sweeps.sizes()
  local SIZES = {
    1, 2, 3, 4, 6, 7, 8, 12, 16, 20, 24, 32, 33, 36, 48, 51, 60, 63, 64, 96, 128, 256, 512,
    1024,
  }
  for _, size in ipairs(SIZES) do
    local T, word = type_of_size(size)
    report(size .. "-byte elements", seconds_to_sum({ math.floor(GIBIBYTE / size) }, 1, T, word))
  end
end

function sweeps.lengths()
  for power = 10, 31 do
    local shape = { math.floor(2 ^ power) }
    report("2^" .. power .. " elements", seconds_to_sum(shape, 1, ms.u32, ms.u32))
  end
end

function sweeps.splits()
  sweep_splits(ms.u32, { 2, 3, 5, 9, 16, 33, 99, 133, 500, 600, 1000, 4097, 16383 })
end

sweeps["narrow-splits"] = function()
  sweep_splits(ms.u16, { 3, 64, 1000, 4097 })
  sweep_splits(ms.u8, { 3, 64, 1000, 4097 })
end

---Each shape has 0 for the extent that makes up the size.
local function cells_along(axis, shapes)
  local cells = {}
  for position, shape in ipairs(shapes) do
    local title = table.concat(shape, ", "):gsub("%f[%d]0", "n")
    cells[position] = { shape = shape, along = axis, title = title }
  end
  return cells
end

local function print_heading(corner, cells)
  io.write("| ", corner, " |")
  for _, cell in ipairs(cells) do io.write(" ", cell.title, " |") end
  print("\n|---|" .. ("--:|"):rep(#cells))
end

---Prints a table of arrays of so many `bytes`, with a row for each size of element.
local function sweep_grid(sizes, bytes, cells, seconds_for)
  print_heading("Element bytes", cells)
  for _, size in ipairs(sizes) do
    local T, word = type_of_size(size)
    io.write("| ", size, " |")
    for _, cell in ipairs(cells) do
      local shape = survey.shape_of(cell.shape, bytes / size, math.floor)
      local seconds, moved = (seconds_for or seconds_to_sum)(shape, cell.along, T, word)
      io.write((" %.0f |"):format(moved / seconds / copy_rate * 100))
    end
    print()
  end
end

local MANY_SIZES = {
  1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 13, 16, 20, 24, 32, 33, 36, 43, 48, 55, 60, 62, 63, 64,
}
local FEW_SIZES = { 1, 2, 3, 4, 8, 13, 24, 55, 64 }

function sweeps.outer()
  sweep_grid(MANY_SIZES, GIBIBYTE, cells_along(1, {
    { 0, 3 }, { 0, 9 }, { 0, 17 }, { 0, 33 }, { 0, 100 }, { 0, 133 }, { 0, 1000 }, { 0, 1024 },
    { 0, 4097 }, { 3, 0 }, { 100, 0 }, { 1000, 0 },
  }))
end

function sweeps.inner()
  sweep_grid(MANY_SIZES, GIBIBYTE,
    cells_along(2, { { 0, 3 }, { 0, 17 }, { 0, 100 }, { 0, 1000 }, { 0, 4097 }, { 3, 0 } }))
end

function sweeps.middle()
  sweep_grid(FEW_SIZES, GIBIBYTE, cells_along(2, {
    { 0, 30, 1001 }, { 0, 100, 133 }, { 0, 200, 67 }, { 0, 200, 1001 }, { 0, 400, 250 },
    { 0, 1000, 100 }, { 0, 2000, 1001 },
  }))
end

local SMALLER_CELLS = cells_along(2, {
  { 1, 0 }, { 0, 64 }, { 0, 1000 }, { 1, 0, 3 }, { 1, 0, 17 }, { 1, 0, 133 }, { 1, 0, 1001 },
  { 1, 0, 1024 }, { 1, 1000, 0 }, { 0, 16, 16 }, { 0, 200, 67 },
})

function sweeps.smaller() sweep_grid(FEW_SIZES, GIBIBYTE / 4, SMALLER_CELLS) end

function sweeps.whole()
  local SIZES = { 3, 5, 7, 13, 24, 33, 55, 64, 101, 128, 256 }
  sweep_grid(SIZES, GIBIBYTE / 4, SMALLER_CELLS, function(shape, axis, T)
    return seconds_to_apply(elements.fill, shape, axis, T)
  end)
end

function sweeps.mixed()
  sweep_grid({ 3, 7, 13, 33, 55 }, GIBIBYTE / 4, SMALLER_CELLS, function(shape, axis, T)
    return seconds_to_apply(elements.mixer_of(T), shape, axis, T)
  end)
end

function sweeps.random()
  local cases = random_shapes(300, GIBIBYTE / 4)
  for _, case in ipairs(cases) do
    local seconds, moved = seconds_to_sum(case.shape, 2, type_of_size(case.size))
    case.percent = moved / seconds / copy_rate * 100
  end
  table.sort(cases, function(one, other) return one.percent < other.percent end)
  for _, rank in ipairs { 1, 2, 3, 4, 5, 6, 15, 30, 150 } do
    local case = cases[rank]
    print(("%3d of %d: %3.0f%% for %d bytes in (%s)"):format(rank, #cases, case.percent, case.size,
      table.concat(case.shape, ", ")))
  end
end

---Prints a table of one group of bench/jobs.lua.
local function sweep_jobs(group, cells)
  print_heading(group, cells)
  for _, job in ipairs(jobs) do
    if job.group == group then
      io.write("| ", job.name, " |")
      for _, cell in ipairs(cells) do
        survey.check(job, cell)
        io.write((" %.0f |"):format(survey.rate(job, cell) / copy_rate * 100))
      end
      print()
    end
  end
end

local BATCHES = cells_along(2, {
  { 0, 3 }, { 0, 100 }, { 0, 1001 }, { 0, 50001 }, { 0, 7, 3 }, { 0, 12, 100 }, { 0, 128, 3 },
  { 0, 1920, 3 }, { 0, 5000, 9 }, { 0, 300, 100 }, { 0, 300, 1024 }, { 1, 0, 1001 },
})

function sweeps.scans() sweep_jobs("scans", BATCHES) end
function sweeps.reductions() sweep_jobs("reductions", BATCHES) end

function sweeps.operators()
  sweep_jobs("operators", cells_along(2, {
    { 1, 0 }, { 0, 300 }, { 0, 1001 }, { 0, 50001 }, { 0, 128, 3 }, { 1, 0, 1024 },
  }))
end

function sweeps.maps()
  sweep_jobs("maps", cells_along(1, { { 0, 3 }, { 0, 1001 }, { 0, 1024 } }))
end

function sweeps.compactions()
  local cells = {}
  for position, rarity in ipairs { 1, 2, 10, 1000 } do
    cells[position] = { shape = { 0 }, along = rarity, title = "1 in " .. rarity }
  end
  sweep_jobs("compactions", cells)
end

local NAMES = {
  "sizes", "lengths", "splits", "narrow-splits", "outer", "inner", "middle", "smaller", "whole",
  "mixed", "random", "scans", "operators", "reductions", "compactions", "maps",
}

print(("copy: %.0f GB/s"):format(copy_rate / 1e9))
for _, name in ipairs(#arg > 0 and arg or NAMES) do
  assert(sweeps[name], ("expected one of %s, got %s"):format(table.concat(NAMES, ", "), name))()
end
