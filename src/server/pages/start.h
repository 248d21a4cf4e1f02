// What every page starts with.
#pragma once

#include <string_view>

namespace detector::server {

inline constexpr std::string_view kPageStart = R"page(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>detector</title>
<link rel="icon" href="data:,">
<style>
  body { margin: 0; padding: 16px; display: flex; flex-wrap: wrap; gap: 16px; align-items: flex-start;
         background: #16181d; color: #e8eaed; font: 15px/1.4 system-ui, sans-serif; }
</style>
<script>
const byId = id => document.getElementById(id);
const add = (parent, tag, text = '') => Object.assign(parent.appendChild(document.createElement(tag)), {textContent: text});
const key = new URLSearchParams(location.search).get('api_key');
// From the origin, since a browser fetches nothing relative to an address that holds a password.
let root = location.origin + location.pathname;
const address = (path, query = {}) => `${root}${path}?${new URLSearchParams(key ? {...query, api_key: key} : query)}`;
</script>
)page";

}  // namespace detector::server
