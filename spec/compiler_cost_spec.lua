-- Varies by: runner
-- The estimate of a function's instructions, by which a GPU's scan is planned.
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
