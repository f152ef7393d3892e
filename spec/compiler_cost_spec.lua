-- Varies by: runner
-- What the compiler tells the planner of a scan: about how many instructions a function takes, and
-- whether it rounds.
local compiler = require "moonstride.compiler"
local ms = require "moonstride"

local function cost(text, T, names)
  local unit = compiler.unit()
  unit:add(ms.fn(text, names), { T, T })
  return unit:finish().cost
end

describe("a function's cost", function()
  it("counts arithmetic, and not the picking of parts", function()
    assert.equal(1, cost("a + b", ms.f32))
    assert.equal(2, cost("a + b", ms.f64))
    local Matrix = ms.vector(ms.f32, 3, 3)
    assert.equal(27 + 18, cost("multiply(a, b)", Matrix, { multiply = ms.ops.matmul }))
  end)

  it("counts a callee at each call, and its several results once", function()
    local names = { both = ms.fn "function(a, b) return a + b, a * b end" }
    assert.equal(3, cost("function(a, b) local x, y = both(a, b) return x - y end", ms.f32, names))
    assert.equal(4, cost("both((both(a, b)), b)", ms.f32, names))
  end)

  it("is high for routines, divisions and reads of memory", function()
    local names = { lookup = ms.zeros(4, ms.f32), V = ms.vector(ms.f32, 2) }
    for _, text in ipairs {
      "math.exp(a)", "a / b", "lookup[2]", "ms.c64(a, b) / ms.c64(b, a)", "V(a / b, a) == V(a, b)",
      "V(a, b)[a > b and 1 or 2]",
    } do
      assert.is_true(cost(text, ms.f32, names) >= 15, text)
    end
  end)

  it("is bounded where loops are not", function()
    for _, limit in ipairs { "b", "1e14", "9007199254740991" } do
      local text = ([[function(a, b)
        for _ = 1, %s do
          while a < b do a = a + 1 end
        end
        return a
      end]]):format(limit)
      assert.equal(100000, cost(text, ms.f32))
    end
  end)
end)

describe("an operator", function()
  local Best = ms.struct { { "value", ms.f16 }, { "place", ms.i32 } }
  local names = { Best = Best, plus = ms.fn "a + b" }

  local function compiled(text, T)
    local unit = compiler.unit()
    unit:add(ms.fn(text, names), { T, T })
    unit:add(ms.fn "math.max(a / 3, 1)", { ms.f32 }) -- as `after` would be
    return unit:finish()
  end

  local function is_exact(text, T) return compiled(text, T).operator_is_exact end

  it("is known to compare numbers, or not to", function()
    assert.is_true(compiled("math.min(a, b)", ms.u8).operator_compares)
    assert.is_true(compiled("b ~= 0 and b or a", ms.u8).operator_compares)
    assert.is_false(compiled("plus(a, b) ~ 1", ms.u8).operator_compares)
  end)

  it("is exact if it only chooses among floats", function()
    assert.is_true(is_exact("math.max(a, b)", ms.f32))
    assert.is_true(is_exact("b ~= 0 and b or a", ms.f64))
    assert.is_true(is_exact("b.value > a.value and b or a", Best))
    assert.is_true(is_exact("b.place + 1 > a.place and b or a", Best))
  end)

  it("is not if it computes one anywhere", function()
    for _, text in ipairs {
      "a + b", "math.max(a, plus(a, b))", "math.sqrt(a)", "ms.f32(ms.i64(a) + 1)",
      "ms.f16(a)", "math.floor(a) + math.floor(b)", "(ms.c64(a, b) * ms.c64(b, a)).re",
    } do
      assert.is_false(is_exact(text, ms.f32), text)
    end
  end)
end)
