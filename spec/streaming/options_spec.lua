local chunked = require "spec.streaming.chunked"
local ms = require "moonstride"
local support = require "spec.support"

local fails = support.fails
local CPU, SMALL = { device = "cpu" }, 8192

local function count_up(length, T)
  return ms.range(1, length, T or ms.i64, CPU)
end

local function triangle(n)
  return math.floor(n * (n + 1) / 2)
end

describe("streaming", function()
  it("starts with `device`, and gives results on the CPU", function()
    local sums, last = ms.cumsum(count_up(1000), { device = ms.device(), final = true })
    assert.same({ "cpu", "cpu" }, { sums.device, last.device })
    assert.same({ 500500, 500500 }, { sums[1000], last:item() })
    assert.equal(6, ms.map("a * 2", ms.full({}, 3, ms.i64, CPU), { device = ms.device() }):item())
  end)

  it("takes arrays that are on the device already", function()
    local sums = ms.cumsum(ms.range(1, 4), { device = ms.device() })
    assert.same({ ms.device(), { 1, 3, 6, 10 } }, { sums.device, sums:totable() })
  end)

  it("keeps the device's memory under `memory`, captured arrays and scratch included", function()
    local script = [[
      local x, table = ms.full(2 ^ 18, 1, ms.i64, { device = "cpu" }), ms.range(1, 4096):to "cpu"
      local before, most = ms.stats(), 0
      ms.cumsum(x, { out = x, memory = 400000, before = function(v) return table[v] end,
        progress = function() most = math.max(most, ms.stats().bytes - before.bytes) end })
      local peak = ms.stats().peak_bytes - before.bytes
      assert(x[-1] == 2 ^ 18 and most > 100000 and most <= peak and peak <= 400000, peak)
      assert(ms.stats().bytes - before.bytes < 10000, "more than scratch is left")]]
    local result = support.run { support.program, "-e", script }
    assert.equal(0, result.status, result.stderr)
  end)

  it("refuses too little memory, and says how much would do", function()
    local x = count_up(1000)
    local least = chunked.least_memory(ms.reduce, ms.ops.add, x)
    fails(function() ms.sum(x, { memory = least - 1 }) end, "ms.sum", "at least " .. least)
    assert.equal(500500, ms.sum(x, { memory = least }))
  end)

  it("refuses bad options", function()
    local x = count_up(4)
    for _, memory in ipairs { 0, -1, 1.5, "1G" } do
      fails(function() ms.sum(x, { memory = memory }) end, "bytes above 0 for memory")
    end
    fails(function() ms.sum(x, { progress = true }) end, "a function for progress")
    fails(function() ms.sum(x, { device = "tpu" }) end, '"tpu"')
    fails(function() ms.cumsum(x, { memory = SMALL, out = count_up(5) }) end, "out of shape (4)")
  end)

  it("takes seeds and lookup tables from either side", function()
    for _, device in ipairs { "cpu", ms.device() } do
      local weights = ms.array({ 10, 20 }, ms.i64, { device = device })
      local total = ms.sum(count_up(1000), {
        memory = SMALL,
        init = ms.full({}, 7, ms.i64, { device = device }),
        before = function(v) return weights[v % 2 + 1] end,
      })
      assert.equal(15007, total)
    end
  end)

  it("reads what `out` overlaps first", function()
    local x = count_up(1001)
    ms.cumsum(x:slice(1, 1, 1000), { out = x:slice(1, 2, 1001), memory = SMALL })
    assert.same({ 1, 1, triangle(500), triangle(1000) }, { x[1], x[2], x[501], x[1001] })
    x = count_up(1000)
    ms.map(function(v) return x[1001 - v] end, x, { out = x, memory = 2 * SMALL })
    assert.same(count_up(1000):flip(1):totable(), x:totable())
  end)

  it("gives the same bits every run, wherever the results go", function()
    local x = ms.random({ 40, 300 }, ms.f32, { device = "cpu", seed = 1 })
    local options = { axis = { 1, 2 }, memory = 4 * SMALL }
    local expected = ms.cumsum(x, options):tobytes()
    options.out = ms.zeros({ 40, 300 }, ms.f32, { device = "cpu", order = "F" })
    assert.is_true(expected == ms.cumsum(x, options):tobytes())
    options.out = ms.pinned({ 40, 300 }, ms.f32):assign(x)
    assert.is_true(expected == ms.cumsum(options.out, options):tobytes())
  end)

  it("gives the same bits for a batch, whatever the order of the results", function()
    local x = ms.random({ 500, 67, 100 }, ms.f32, { device = "cpu", seed = 2 })
    local options = { axis = 2, before = "a * b", device = ms.device(), memory = 2 ^ 30 }
    local expected = ms.cumsum({ x, x }, options):tobytes()
    options.out = ms.zeros(x.shape, ms.f32, { device = "cpu", order = "F" })
    assert.is_true(expected == ms.cumsum({ x, x }, options):tobytes())
  end)

  it("checks associativity on the whole array, before anything is written", function()
    local x = ms.zeros(4000, ms.f64, CPU)
    x:slice(1, 2001, 4000):assign(count_up(2000, ms.f64))
    local before = x:tobytes()
    fails(function() ms.scan("a - b", x, { out = x, memory = SMALL }) end, "not associative")
    assert.is_true(before == x:tobytes())
  end)

  it("raises a fault from the call itself, and leaves none behind", function()
    local x = count_up(3000)
    fails(function() ms.map("1 // (a // 300 - 1)", x, { memory = SMALL }) end, "zero")
    local function cancel(done) return done == 0 end
    local message = fails(function()
      ms.map("1 // (a // 300 - 1)", x, { memory = SMALL, progress = cancel })
    end)
    assert.truthy(message:find "cancelled" or message:find "zero", message)
    ms.sync()
  end)
end)

describe("streamed segments", function()
  it("may end exactly where chunks do, or run through many", function()
    local ones = ms.full(1024, 1, ms.i64, CPU)
    for _, length in ipairs { 1, 32, 64, 128, 512, 1024 } do
      local keys = ms.map(ms.fn("(a - 1) // n", { n = length }), count_up(1024))
      local tails = ms.map(function(i) return i % length == 0 end, count_up(1024))
      for _, options in ipairs { { keys = keys }, { tails = tails } } do
        options.memory = SMALL
        local lengths = ms.sum(ones, options)
        assert.same(ms.full(1024 / length, length, ms.i64):totable(), lengths:totable())
        assert.equal(triangle(length) * 1024 / length, ms.sum(ms.cumsum(ones, options)))
      end
    end
  end)

  it("compare keys across an edge as kernels do", function()
    local ones = ms.full(512, 1, ms.i64, CPU)
    local function count(first, second, T)
      local keys = ms.full(512, first, T, CPU)
      keys:slice(1, 257, 512):assign(second)
      return #ms.sum(ones, { keys = keys, memory = SMALL })
    end
    assert.equal(1, count(0.0, -1 / math.huge, ms.f64))
    assert.equal(512, count(0 / 0, 0 / 0, ms.f64))
    assert.equal(2, count(ms.u64 "0x8000000000000000", ms.u64 "0x8000000000000001", ms.u64))
  end)

  it("show `after` no partial result", function()
    local ones, keys = ms.full(1000, 1, ms.i64, CPU), ms.zeros(1000, ms.u8, CPU)
    local function whole(total)
      assert(total == 1000, "partial")
      return total
    end
    assert.equal(1000, ms.sum(ones, { after = whole, memory = SMALL }))
    assert.equal(1000, ms.sum(ones, { after = whole, keys = keys, memory = SMALL })[1])
  end)

  it("may be more than there was room for at first", function()
    local x = count_up(100000)
    local sums, keys = ms.sum(x, { keys = x, memory = 2 ^ 20 })
    assert.is_true(x:tobytes() == sums:tobytes() and x:tobytes() == keys:tobytes())
  end)
end)

describe("progress", function()
  it("counts elements from 0 to the total", function()
    local seen = {}
    ms.sum(count_up(3000), { memory = SMALL, progress = function(done, total)
      assert(total == 3000 and done > (seen[#seen] or -1))
      seen[#seen + 1] = done
    end })
    assert.same({ 0, 3000, true }, { seen[1], seen[#seen], #seen > 5 })
  end)

  it("cancels by returning false, or by an error", function()
    local x = count_up(3000)
    local options = { memory = SMALL, progress = function(done) return done < 1000 end }
    fails(function() ms.cumsum(x, options) end, "ms.cumsum: cancelled after", "of 3000 elements")
    local problem = {}
    function options.progress(done)
      if done > 0 then error(problem) end
    end
    assert.equal(problem, select(2, pcall(ms.cumsum, x, options)))
    assert.equal(triangle(3000), ms.sum(x, { memory = SMALL }))
  end)

  it("may use the library, and free the call's arrays", function()
    local x, other = count_up(3000), count_up(1000)
    local sums = ms.cumsum(x, { memory = SMALL, progress = function()
      x:free()
      collectgarbage()
      assert(ms.sum(other, { memory = SMALL }) == 500500)
    end })
    assert.equal(triangle(3000), sums[3000])
  end)
end)

describe("ms.pinned", function()
  it("makes a CPU array of zeros that the statistics count", function()
    collectgarbage()
    collectgarbage "stop"
    local before = ms.stats().bytes
    local x = ms.pinned({ 2, 3 }, ms.i32, { order = "F" })
    local held = ms.stats().bytes - before
    collectgarbage "restart"
    assert.same({ "cpu", { 4, 8 }, 24 }, { x.device, x.strides, held })
    assert.same({ { 0, 0, 0 }, { 0, 0, 0 } }, x:totable())
    x:free()
    assert.equal(before, ms.stats().bytes)
    assert.equal(0, ms.pinned(0).size)
  end)
end)
