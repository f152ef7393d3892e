local compiler = require "moonstride.compiler"
local ms = require "moonstride"
local programs = require "moonstride.verbs.programs"

-- How many kernels `action` compiled or took from the disk, and how many programs it emitted.
local function costs(action)
  local unit, before, emitted = compiler.unit, ms.stats(), 0
  compiler.unit = function(...)
    emitted = emitted + 1
    return unit(...)
  end
  local succeeded, problem = pcall(action)
  compiler.unit = unit
  assert(succeeded, problem)
  local after = ms.stats()
  return after.compiles + after.disk_hits - before.compiles - before.disk_hits, emitted
end

describe("the program cache", function()
  local x = ms.range(1, 1000)

  local function scaled_sum(scale)
    return ms.reduce(function(a, b) return a + b end, x, {
      before = function(value) return value * scale end,
    })
  end

  it("serves new closures and new captured numbers without emitting or compiling", function()
    assert.is_true(costs(function() return scaled_sum(1), scaled_sum(0.5) end) >= 2)
    assert.same({ 0, 0 }, { costs(function()
      for scale = 1, 50 do
        assert.equal(500500 * scale, scaled_sum(scale))
        assert.equal(500500 * (scale + 0.25), scaled_sum(scale + 0.25))
      end
    end) })
  end)

  it("needs no new program for a new length, offset, init or option", function()
    ms.scan("a + b", x)
    local _, emitted = costs(function()
      for first = 2, 20 do
        local result = ms.scan("a + b", x:slice(1, first, -first), { reverse = first % 2 == 0 })
        assert.equal(1001 * (501 - first), result[first % 2 == 0 and 1 or -1])
      end
    end)
    assert.equal(0, emitted)
    local compiled = costs(function()
      for first = 2, 60 do
        assert.equal(2 * first, ms.scan("a + b", x:slice(1, first, -first), { init = first })[1])
      end
    end)
    assert.is_true(compiled <= 3)
  end)

  it("tells apart calls that differ only in a type or in a function's role", function()
    for _ = 1, 2 do
      assert.equal(333833500, ms.sum(x, { before = "a * a" }))
      assert.equal(500500 * 500500, ms.sum(x, { after = "a * a" }))
      assert.equal(500500 % 256, ms.sum(x, { type = ms.u8 }))
      assert.equal(500500.5, ms.sum(x, { init = ms.full({}, 0.5) }))
      assert.equal(500501, ms.sum(x, { init = 1 }))
    end
  end)

  it("tells apart one text whose letter is a name in one use and an argument in another", function()
    for _ = 1, 2 do
      assert.equal(9, ms.map("a * b", { x, x })[3])
      assert.equal(6, ms.map(ms.fn("a * b", { b = 2 }), { x, x })[3])
    end
  end)

  it("follows a captured function that changes, and keeps both variants", function()
    local callee
    local function apply(value) return callee(value) end
    local function alternate()
      callee = function(value) return value + 1 end
      assert.equal(1001, ms.map(apply, x)[-1])
      callee = function(value) return -value end
      assert.equal(-1000, ms.map(apply, x)[-1])
    end
    alternate()
    assert.same({ 0, 0 }, { costs(alternate) })
  end)

  it("does not compile again what emits the same source", function()
    ms.map("a * 31", x)
    assert.same({ 0, 1 }, { costs(function() assert.equal(62, ms.map("a  *  31", x)[2]) end) })
  end)

  it("is bounded, and right after it has started afresh", function()
    ms.map("a * 37", x)
    for key = 1, 20000 do
      programs.start("map", { id = "" }, key)
    end
    local _, emitted = costs(function() assert.equal(74, ms.map("a * 37", x)[2]) end)
    assert.equal(1, emitted)
  end)

  it("does not keep a captured array alive", function()
    local seen = setmetatable({}, { __mode = "k" })
    local function use_a_table()
      local lookup = ms.range(1, 1000)
      seen[lookup] = true
      assert.equal(7, ms.map(function(i) return lookup[i] end, x)[7])
    end
    use_a_table()
    collectgarbage()
    collectgarbage()
    collectgarbage()
    assert.is_nil(next(seen))
  end)
end)
