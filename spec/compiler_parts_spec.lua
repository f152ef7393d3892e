-- Varies by: runner
-- Which functions the compiler finds to go part by part. spec/plans/parts_spec.lua runs them.
local compiler = require "moonstride.compiler"
local ms = require "moonstride"

local V = ms.vector(ms.i32, 4)
local Point = ms.struct { { "x", ms.f32 }, { "y", ms.f32 } }
local NAMES = {
  V = V, Point = Point, add = ms.ops.add, cap = 100, lookup = ms.zeros(4, ms.i32),
  caps = V(1, 2, 3, 4), larger = ms.fn "function(a, b) if a > b then return a end return b end",
}

local function goes_by_parts(op, T)
  local unit = compiler.unit(T)
  unit:add(type(op) == "string" and ms.fn(op, NAMES) or op, { T, T }, { expect = T })
  return unit:by_parts(T) ~= nil
end

local function in_loop(body, head)
  return ("function(p, q) local r, s = V(p), 0 for %s do %s end return r end"):format(
    head or "i = 1, #r", body)
end

describe("a function goes part by part", function()
  it("if it is a ready one, on scalars of one type", function()
    for _, T in ipairs {
      V, Point, ms.vector(Point, 3, 2), ms.vector(ms.f16, 512), ms.vector(ms.u8, 1024),
      ms.struct { { "first", ms.i32 }, { "rest", V } },
    } do
      for _, name in ipairs { "add", "mul", "min", "max" } do
        assert.is_true(goes_by_parts(ms.ops[name], T))
      end
    end
    assert.is_true(goes_by_parts(ms.ops.mul, ms.vector(ms.c64, 3)))
    assert.is_true(goes_by_parts(ms.swapped(ms.ops.max), ms.vector(ms.bool, 3)))
  end)

  it("however it is written", function()
    for _, text in ipairs {
      "a", "add(b, a)", "V(a[1] + b[1], a[2] + b[2], a[3] + b[3], a[4] + b[4])",
      in_loop "r[i] = r[i] ~ q[i]", in_loop "r[i] = math.min(p[i] + q[i], cap)",
      in_loop "if q[i] ~= 0 then r[i] = q[i] end", in_loop "r[i] = larger(p[i], q[i]) % 7",
      in_loop "s = p[i] r[i] = s + q[i]", in_loop("r[i] = q[i]", "i = 4, 1, -1"),
    } do
      assert(goes_by_parts(text, V), text)
    end
    assert.is_true(goes_by_parts("{ x = a.x * b.x, y = a.y * b.y }", Point))
  end)
end)

describe("a function for one part", function()
  it("is called, and not inlined, if its loops make many routines", function()
    local function source(passes)
      local unit = compiler.unit(Point)
      local text = [[function(p)
        local x, y = p.x, p.y
        for _ = 1, %d do x, y = math.sin(x), math.sin(y) end
        return Point(x, y)
      end]]
      unit:add(ms.fn(text:format(passes), NAMES), { Point })
      return unit:by_parts(Point):finish().source
    end
    assert.not_matches("MS_LARGE_FN", source(2))
    assert.matches("MS_LARGE_FN", source(60))
  end)
end)

describe("a function does not go part by part", function()
  local function none(texts)
    for _, text in ipairs(texts) do assert(not goes_by_parts(text, V), text) end
  end

  it("if parts meet, or move", function()
    none {
      "b[1] ~= 0 and b or a", "V(b[2], b[1], b[3], b[4])", "V(b[1], b[1], b[1], b[1])",
      in_loop "s = s + q[i] r[i] = s", in_loop "r[i] = p[i] + q[1]", in_loop "r[i] = q[5 - i]",
      in_loop "if q[i] ~= 0 then s = q[i] end r[i] = s", in_loop "if q[1] > 0 then r[i] = 0 end",
      in_loop "if q[i] == 0 then break end r[i] = q[i]",
      in_loop "if q[i] == 0 then return r end r[i] = q[i]",
    }
    assert.is_false(goes_by_parts(ms.ops.affine, Point))
    assert.is_false(goes_by_parts(ms.ops.matmul, ms.vector(ms.f32, 2, 2)))
  end)

  it("if they are treated differently", function()
    none {
      in_loop "r[i] = p[i] + q[i] * i", in_loop("r[i] = q[i]", "i = 2, 4"),
      in_loop "r[i] = math.min(q[i], caps[i])", in_loop "s = s + 1 r[i] = q[i] + s",
      "V(a[1] - b[1], a[2] - b[2], a[3] - b[3], b[4] - a[4])",
    }
    assert.is_false(goes_by_parts("Point(a.x + 0.0, a.y + -0.0)", Point))
  end)

  it("if it could fault, or reads an array", function()
    none {
      in_loop "r[i] = p[i] // q[i]", in_loop "assert(q[i] > 0, 'negative')",
      in_loop "r[i] = lookup[1]", in_loop "while r[i] > 9 do r[i] = r[i] - 9 end",
    }
  end)

  it("if its type has one part, or parts of several types", function()
    for _, T in ipairs {
      ms.i32, ms.c64, ms.vector(ms.i32, 1), ms.struct { { "n", ms.i32 }, { "sum", ms.u32 } },
    } do
      assert.is_false(goes_by_parts(ms.ops.add, T))
    end
  end)
end)
