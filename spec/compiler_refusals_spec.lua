-- Varies by: runner
-- What the compiler refuses, and how it says so. No kernel is built here.
local compiler = require "moonstride.compiler"
local ms = require "moonstride"
local support = require "spec.support"

local Vec = ms.vector(ms.i32, 4)
local Point = ms.struct { { "x", ms.f32 }, { "n", ms.u8 }, name = "Point" }

local function recursive(n)
  return n < 1 and 0 or recursive(n - 1)
end

local NAMES = {
  Vec = Vec,
  Grid = ms.vector(Vec, 2),
  Point = Point,
  recursive = recursive,
  print = print,
  pairs = pairs,
  k = 1,
  list = { 1, 2, 3 },
  ragged = { { 1 }, { 1, 2 } },
  origin = Point(),
  data = ms.zeros { 2, 2 },
  same = function(value)
    return value
  end,
  nothing = function() end,
}

local function compile(body)
  local text = "function(x, i, v)\n" .. body .. "\nend"
  return compiler.unit():add(compiler.fn(text, NAMES), { ms.f32, ms.i64, Vec })
end

describe("the compiler refuses", function()
  for _, case in ipairs {
    { "return 'text'", "got a string" },
    { "return x .. 'a'", "cannot join strings" },
    { "return x + '1'", "expected a number for '+', got a string" },
    { "local f = function() end", "cannot be made inside" },
    { "local function f() end", "cannot be made inside" },
    { "for _ in pairs(v) do end", "for ... in" },
    { "goto done ::done::", "goto" },
    { "print('x')", "cannot call 'print'" },
    { "return math.random()", "ms.random" },
    { "return missing(x)", 'cannot call nil ("missing")' },
    { "return x * missing", 'got nil ("missing")' },
    { "return max(x, 0)", "did you mean math.max?" },
    { "k = 2", "cannot assign to the global 'k'" },
    { "list[1] = 2", "which is captured" },
    { "origin.x = 2", "which is captured" },
    { "local t = Vec() t[1], t = 5, Vec(v)", "replaced in the same statement" },
    { "local m = Grid() m[1], m[1][2] = Vec(v), 5", "replaced in the same statement" },
    { "local m = Grid() m[i][1], m[2] = 5, Vec(v)", "replaced in the same statement" },
    { "data[1][1] = 2", "only the function of ms.foreach" },
    { "if x then return 1 end", "a number cannot be a condition" },
    { "while i do end", "a number cannot be a condition" },
    { "return not i", "a number cannot be a condition" },
    { "return x or 1", "a number cannot be a condition" },
    { "return x and 1 or 2", "a number cannot be a condition" },
    { "assert(i, 'zero')", "a boolean to assert" },
    { "return x > 0 and x", "c and x or y" },
    { "return x > 0 and v or 1", "cannot choose at run time" },
    { "return x > 0 and missing", "may give nil" },
    { "return x == true", "cannot compare f32 with a boolean" },
    { "return v < v", "expected a real number for '<'" },
    { "local y if x > 0 then y = 1 end return y", "'y' may be nil" },
    { "local y for _ = 1, i do y = 1 end return y", "'y' may be nil" },
    { "local y = 1 y = true", "cannot also hold a boolean" },
    { "local p, q = 1, 2 p, q = 3", "expected 2 values to assign, got 1" },
    { "return 1 + nothing()", "returns nothing" },
    { "if x > 0 then return 1, 2 end return 1", "to give 2 values" },
    { "if x > 0 then return v end return 1", "an earlier 'return'" },
    { "return { x = 1 }", "type of this table is not known" },
    { "local t = { 1, 2 }", "its type is not known here" },
    { "return v[5]", "index 5 is out of range 1 to 4" },
    { "return v[0]", "index 0 is out of range" },
    { "return v[1.5]", "no integer representation" },
    { "return list[4]", "index 4 is out of range 1 to 3" },
    { "return data[-1][1]", "index -1 is out of range" },
    { "for j = 1, 5 do i = i + v[j] end", "takes this index to 5" },
    { "for j = 1, #v do i = i + v[j - 1] end", "takes this index to 0" },
    { "for j = 0, 1 do for m = 1, 3 do i = v[2 * j + m] end end", "takes this index to 5" },
    { "for j = 1, 4, 0 do end", "cannot be zero" },
    { "return ragged[i][1]", "element 2 differs" },
    { "return origin.y", 'Point has no field "y"' },
    { "return Point { 1 }", "expected a table of named fields for Point, got a list" },
    { "return x.y", "cannot index f32" },
    { "return #x", "for '#'" },
    { "return Point(1)", "expected 2 values" },
    { "return Point { x = 1 }", 'field "n" of Point is missing' },
    { "return Point { x = 1, n = 1, z = 1 }", 'no field "z"' },
    { "return Vec { 1, 2, 3 }", "a list of 4" },
    { "return Point(1, x)", "cast it with ms.u8(...)" },
    { "return Point(1, 256)", "256 does not fit u8" },
    { "return Point(1e300, 1)", "does not fit f32" },
    { "return ms.c64(x) % 2", "complex numbers have" },
    { "v[1] = 0", "a value that it did not make" },
    { "local r = v r[1] = 0", "a value that it did not make" },
    { "local r = same(v) r[1] = 0", "a value that it did not make" },
    { "local r = Vec() local s = r r[1] = 0", "'s' may refer to it too" },
    { "local r = Vec() local s = x > 0 and same(r) or v r[1] = 0", "'s' may refer to it too" },
    { "local r, s = Vec(), Vec() for j = 1, 2 do r[1] = j s = r end", "'s' may refer to it too" },
    { "local r = Vec() if x > 0 then r = v end r[1] = 0", "a value that it did not make" },
  } do
    it(case[1], function()
      support.fails(function()
        compile(case[1])
      end, ":2: ", case[2], case[1]:sub(1, 30), "^")
    end)
  end

  it("a path that returns nothing", function()
    support.fails(function()
      compile "if x > 0 then return 1 end"
    end, ":3: ", "returns nothing")
    support.fails(function()
      compile ""
    end, "must return a value")
  end)

  it("varargs", function()
    support.fails(function()
      compiler.infer(function(...)
        return ...
      end, { ms.f32 })
    end, "'...'")
  end)

  it("recursion, naming the file and the callers", function()
    local line = debug.getinfo(recursive, "S").linedefined + 1
    local place = ("compiler_refusals_spec.lua:%d: "):format(line)
    support.fails(function()
      compile "return recursive(i)"
    end, place, "recursive", "called from")
  end)

  it("with a caret under the mistake", function()
    local message = support.fails(function()
      compile "return v[1] + v[9]"
    end, "out of range")
    assert.equal("\n  return v[1] + v[9]\n                  ^", message:match("\n.*"))
  end)

  local function chain(length, text)
    local fn = compiler.fn("a + 1")
    for _ = 1, length do
      fn = compiler.fn(text, { inner = fn })
    end
    return function()
      compiler.infer(fn, { ms.f32 })
    end
  end

  it("calls past the limit on depth", function()
    support.fails(chain(50, "inner(a)"), "limit is 40")
  end)

  it("calls that multiply past the limit on size", function()
    support.fails(chain(30, "inner(inner(a))"), "too large")
  end)
end)

describe("an unknown name in an expression", function()
  it("is refused with the names that there are", function()
    support.fails(function() ms.map("x + 1", ms.zeros(1)) end, 'nil ("x")', "are a, b, c")
  end)
end)

describe("the compiler accepts", function()
  for _, body in ipairs {
    "for j = 1, 5 do if j <= 4 then i = v[j] end end return i",
    "for j = 1, 5 do if j == 5 then break end i = v[j] end return i",
    "for j = 1, 4 do i = v[j - j + 1] end return i",
    "for j = 1, 5, 3 do i = v[j] end return i",
    "if #v > 4 then return v[5] end return v[4]",
    "if k > 1 then return v[k - 1] end return 0",
    "if x > 0 then return 1 end return error('negative')",
    "v = Vec(v) v[1] = 0 return v",
    "local r = Vec() do local s = r i = s[1] end r[1] = i return r",
    "local r = Vec() r[1] = same(r)[2] local s = r return s",
    "while true do if x > 0 then return 1 end x = x + 1 end",
    "if x > 0 then return 1 end error('negative')",
  } do
    it(body, function()
      assert.equal(1, #compile(body).results)
    end)
  end
end)

describe("a large function", function()
  local function source_of(types)
    local unit = compiler.unit()
    unit:add("function(x, v)\n" .. ("x = x * x + 1\n"):rep(300) .. "return x end", types)
    return unit:finish("").source
  end

  it("is called rather than inlined, unless it takes a vector", function()
    assert.matches("MS_LARGE_FN", source_of { ms.f32, ms.f32 })
    assert.not_matches("MS_LARGE_FN", source_of { ms.f32, Vec })
  end)
end)
