-- Captured values are never stale, and only what is compiled in causes another compile.
local compiler = require "moonstride.compiler"
local ms = require "moonstride"
local support = require "spec.support"

local Pair = ms.struct { { "low", ms.i32 }, { "high", ms.i32 } }
local Vec = ms.vector(ms.i32, 4)

local function compile(fn, T)
  local unit = compiler.unit()
  unit:add(fn, { T or ms.f64 })
  return unit:finish()
end

local function at_two(fn)
  return ms.map(fn, ms.array({ 2 }, ms.i64))[1]
end

local function builds()
  local stats = ms.stats()
  return stats.compiles + stats.disk_hits
end

describe("a capture", function()
  it("is read at each call, through callees and fields", function()
    local settings, on, pair, list = { inner = { gain = 0.5 } }, true, Pair(1, 2), { 10, 20 }
    local function gain()
      return settings.inner.gain
    end
    local function fn(x)
      return on and x * gain() + pair.high + list[x] or -1
    end
    assert.equal(23, at_two(fn))
    local before = builds()
    settings.inner, pair.high, list[2] = { gain = 1.5 }, 4, 30
    assert.equal(37, at_two(fn))
    on = false
    assert.equal(-1, at_two(fn))
    assert.equal(before, builds())
  end)

  it("follows a global", function()
    local globals = { gain = 3 }
    local path = support.tempdir() .. "/global.lua"
    support.write_file(path, "return function(x) return x * gain end")
    local fn = assert(loadfile(path, "t", globals))()
    assert.equal(6, at_two(fn))
    globals.gain = 0.25
    assert.equal(0.5, at_two(fn))
  end)

  it("compiles a sweep of fresh closures once for floats and once for integers", function()
    local before = builds()
    for _, k in ipairs { 1, 0.5, 2, 1.5, 3, 2.5 } do
      assert.equal(
        2 * k,
        at_two(function(x)
          return x * k
        end)
      )
    end
    assert.equal(before + 2, builds())
  end)

  it("follows a replaced function, type or array", function()
    local step, T, data = math.abs, ms.i8, ms.array({ 1, -200 }, ms.i32)
    local function fn(x)
      return T(step(data[x]))
    end
    assert.equal(-56, at_two(fn))
    T = ms.i32
    assert.equal(200, at_two(fn))
    step = function(x)
      return x + 1
    end
    assert.equal(-199, at_two(fn))
    data = ms.array { 0, 7.5 }
    assert.equal(8, at_two(fn))
  end)

  it("is compiled in when it bounds a short loop or picks a part", function()
    local count, part = 3, 1
    local function fn(v)
      local sum = v[part + 1]
      for i = 1, count do
        sum = sum + v[i]
      end
      return sum
    end
    local read = compile(fn, Vec).read
    assert.equal("", (read(fn)))
    count = 4
    assert.is_nil(read(fn))
    count, part = 3, 2
    assert.is_nil(read(fn))
  end)

  it("is compiled into an index too, once it bounds a loop", function()
    local n, first = 2, -1
    local function trace(m)
      local sum = 0
      for i = first, first + n - 1 do
        sum = sum + m[(i - first) * n + i - first + 1]
      end
      return sum
    end
    local x = ms.array({ { 1, 20, 300, 4000 } }, Vec)
    assert.is_nil(ms.explain(ms.map, trace, x).source:find("values->", 1, true))
    assert.equal(4001, ms.map(trace, x)[1])
    n = 1
    assert.equal(1, ms.map(trace, x)[1])
  end)

  it("keeps the sign of a zero that also bounds a loop", function()
    local zero = 0.5
    local function fn(x)
      for _ = zero, 1.5 do
        x = x + 1
      end
      return x / zero
    end
    for _, sign in ipairs(support.lua54 and { 1, -1 } or { 1 }) do
      zero = sign / math.huge
      assert.equal(sign * math.huge, at_two(fn))
    end
  end)

  it("travels when it bounds a long loop", function()
    local count = 1000
    local function fn(x)
      for _ = 1, count do
        x = x + 1
      end
      return x
    end
    local read = compile(fn).read
    count = 2000
    assert.equal(ms.array({ 2000 }, ms.i64):tobytes(), (read(fn)))
  end)

  it("misses when a table changes its shape or its kind", function()
    local subject
    local function fn(x)
      return subject[x]
    end
    subject = { 1, 2 }
    local read = compile(fn).read
    for _, other in ipairs { { 1, 2, 3 }, { 1, 2.5 }, { 1, "2" }, {}, 5, ms.zeros(2), Vec() } do
      subject = other
      assert.is_nil(read(fn))
    end
    subject = { 3, 4 }
    assert.equal(ms.array({ 3, 4 }, ms.i64):tobytes(), (read(fn)))
  end)

  it("misses when two names for one function part ways", function()
    local function adder(k)
      return function(x)
        return x + k
      end
    end
    local first = adder(1)
    local second = first
    local function fn(x)
      return first(x) * second(x)
    end
    assert.equal(9, at_two(fn))
    second = adder(2)
    assert.equal(12, at_two(fn))
  end)

  it("may be one of hundreds", function()
    local names, terms = {}, {}
    for index = 1, 300 do
      names["k" .. index], terms[index] = index, "k" .. index
    end
    assert.equal(45152, at_two(ms.fn("a + " .. table.concat(terms, " + "), names)))
  end)

  it("is not kept alive by what was compiled", function()
    local held = setmetatable({}, { __mode = "v" })
    local function make()
      local list = { 1, 2 }
      held[1] = list
      return compile(function(x)
        return list[x]
      end)
    end
    local compiled = make()
    collectgarbage()
    collectgarbage()
    assert.is_nil(held[1])
    assert.equal(16, compiled.values_size)
  end)
end)

describe("the emitted C", function()
  it("adds floats with one add, and nothing else", function()
    local unit = compiler.unit()
    unit:add("a + b", { ms.f32, ms.f32 })
    assert.matches("{\n  return a_ + b_;\n}", unit:finish().source, 1, true)
  end)

  it("unrolls constant loops over vectors, with no checks", function()
    local compiled = compile(function(v)
      local r = Vec()
      for i = 1, #v do
        r[i] = v[#v + 1 - i] + v[v[i] % 4 + 1]
      end
      return r
    end, Vec)
    assert.matches("MS_UNROLL", compiled.source)
    assert.same({}, compiled.faults)
    assert.is_nil(compiled.source:find("fault"))
  end)

  it("holds none of the user's text", function()
    local T = ms.struct { { 'x */ "y"\n', ms.f32 }, name = "#include <é>" }
    local source =
      compile([[function(s) assert(s['x */ "y"\n'] > 0, "*/ é") return s end]], T).source
    assert.is_nil(source:find('[#"/\128-\255]'))
  end)
end)
