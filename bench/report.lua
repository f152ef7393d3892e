-- The results as Markdown, with columns aligned so that it reads in a terminal too.
local results = require "bench.results"

local report = {}

local function width_of(text) return #text:gsub("[\128-\191]", "") end

---The first `left` columns are aligned left, and the others right.
local function markdown_table(lines, left)
  local widths, rule, text = {}, {}, {}
  for column = 1, #lines[1] do
    widths[column] = 3
    for _, cells in ipairs(lines) do
      widths[column] = math.max(widths[column], width_of(cells[column]))
    end
    rule[column] = ("-"):rep(widths[column] - 1) .. (column <= left and "-" or ":")
  end
  table.insert(lines, 2, rule)
  for i, cells in ipairs(lines) do
    for column, cell in ipairs(cells) do
      local padding = (" "):rep(widths[column] - width_of(cell))
      cells[column] = column <= left and cell .. padding or padding .. cell
    end
    text[i] = "| " .. table.concat(cells, " | ") .. " |"
  end
  return table.concat(text, "\n")
end

local function append(list, ...)
  for _, item in ipairs { ... } do list[#list + 1] = item end
  return list
end

---The contestants that have an entry in any of these rows.
local function taking_part(record, rows)
  local present = {}
  for _, contestant in ipairs(record.contestants) do
    for _, row in ipairs(rows) do
      if row.entries[contestant.id] then
        present[#present + 1] = contestant
        break
      end
    end
  end
  return present
end

local function verdict(holds) return holds == nil and "" or holds and "yes" or "NO" end

local function percent_cell(entry, percent)
  if percent then return percent < 0.1 and "<0.1" or ("%.1f"):format(percent) end
  return entry and not entry.seconds and (entry.error or entry.forms) and "failed" or ""
end

local function scratch_cell(row)
  local entry = row.entries.moonstride
  if not (entry and entry.scratch_bytes and entry.bytes) then return "" end
  return ("%.3f%%"):format(100 * entry.scratch_bytes / (entry.bytes * row.read_share))
end

local function target_cell(row, standing)
  local target = row.target or standing.percents.loop and 0.9 * standing.percents.loop
  return target and (row.target and "%d" or "%.1f"):format(target) or ""
end

local function rows_table(record)
  local contestants, heading = taking_part(record, record.rows), { "Row", "Workload" }
  for _, contestant in ipairs(contestants) do append(heading, contestant.name) end
  local lines = { append(heading, "Target", "Met", "Leads", "Scratch") }
  for _, row in ipairs(record.rows) do
    local standing = results.standing(record, row)
    local cells = { tostring(row.number), (row.title:gsub("(%w)%*(%w)", "%1·%2")) }
    for _, contestant in ipairs(contestants) do
      append(cells, percent_cell(row.entries[contestant.id], standing.percents[contestant.id]))
    end
    append(cells, target_cell(row, standing), verdict(standing.meets), verdict(standing.leads))
    append(lines, append(cells, scratch_cell(row)))
  end
  return markdown_table(lines, 2)
end

local function duration(seconds)
  if seconds < 1e-3 then return ("%.1f µs"):format(seconds * 1e6) end
  return seconds < 0.1 and ("%.1f ms"):format(seconds * 1e3) or ("%.2f s"):format(seconds)
end

-- For each cost on a GPU, the most that it may be and how that is said.
local COST_TARGETS = {
  small = function(torch) return torch and torch / 2, "half of PyTorch's" end,
  medium = function(torch) return torch, "under PyTorch's" end,
  launches = function() return 1, "1" end,
  first = function() return 0.35, "0.35 s" end,
  large = function() return 0.35, "0.35 s" end,
  cached = function() return 0.015, "15 ms" end,
}

local function cost_cell(cost, entry)
  if not (entry and entry.value) then return entry and "failed" or "" end
  return cost.name == "launches" and tostring(entry.value) or duration(entry.value)
end

local function cost_verdict(cost)
  local ours, torch = cost.entries.moonstride or {}, cost.entries.torch or {}
  local most, text = COST_TARGETS[cost.name](torch.value)
  return text, verdict(most and (ours.value or math.huge) <= most)
end

local function costs_table(record)
  local contestants, heading = taking_part(record, record.costs), { "Cost" }
  for _, contestant in ipairs(contestants) do append(heading, contestant.name) end
  local lines = { record.device == "cuda" and append(heading, "Target", "Met") or heading }
  for _, cost in ipairs(record.costs) do
    local cells = { cost.title }
    for _, contestant in ipairs(contestants) do
      append(cells, cost_cell(cost, cost.entries[contestant.id]))
    end
    append(lines, record.device == "cuda" and append(cells, cost_verdict(cost)) or cells)
  end
  return markdown_table(lines, 1)
end

local LEGENDS = {
  cuda = "Figures are percent of a copy. Leads: ahead of the best peer, or within 3% of one that "
    .. "is above 95.\nScratch is a share of the input. A blank is a row that the peer has no "
    .. "usable form for.",
  cpu = "Figures are percent of a copy. The target is for one thread: nine tenths of the C loop.\n"
    .. "Leads: with all threads, ahead of every peer. Scratch is a share of the input.",
}

local function versions(record)
  local lines = {}
  for _, contestant in ipairs(record.contestants) do
    local text = contestant.absent and "absent (" .. contestant.absent .. ")" or contestant.version
    if text then append(lines, ("- %s: %s"):format(contestant.name, text)) end
  end
  return table.concat(lines, "\n")
end

---@param record bench.Results
---@return string
function report.markdown(record)
  local parts = { results.setting(record) }
  if #record.rows > 0 then append(parts, rows_table(record), LEGENDS[record.device]) end
  if #record.costs > 0 then append(parts, costs_table(record)) end
  append(parts, versions(record))
  for _, failure in ipairs(results.failures(record)) do
    append(parts, ("%s failed on %s:"):format(failure.contestant.name, failure.subject),
      "    " .. failure.message:gsub("\n", "\n    "))
  end
  return table.concat(parts, "\n\n") .. "\n"
end

return report
