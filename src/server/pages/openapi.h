// The description at /openapi.json. The version goes between its two parts.
#pragma once

#include <string_view>

namespace detector::server {

inline constexpr std::string_view kOpenApiStart = R"({"openapi": "3.0.3",
"info": {"title": "detector", "description": "Finds objects in pictures.", "version": )";

inline constexpr std::string_view kOpenApiRest = R"json(},
"servers": [{"url": "."}],
"security": [{}, {"header": []}, {"bearer": []}, {"basic": []}, {"query": []}],
"paths": {
  "/detect": {"post": {
    "operationId": "detect", "summary": "Find the objects in a picture",
    "description": "Each parameter may also be a field of the form. One that is left out is as the service was started.",
    "parameters": [
      {"name": "model", "in": "query", "schema": {"type": "string"}, "description": "A name from /models"},
      {"name": "thresh", "in": "query", "schema": {"type": "string"}, "example": "0.3,person=0.5",
       "description": "The score that a box must exceed, for all classes or for single ones"},
      {"name": "classes", "in": "query", "schema": {"type": "string"}, "example": "person,car",
       "description": "Keep only these, by name or number"},
      {"name": "nms", "in": "query", "schema": {"type": "number", "minimum": 0, "maximum": 1},
       "description": "The overlap at which a box loses; 0 keeps all"},
      {"name": "agnostic_nms", "in": "query", "schema": {"type": "boolean"}, "description": "Classes suppress each other"},
      {"name": "max_boxes", "in": "query", "schema": {"$ref": "#/components/schemas/MaxBoxes"}}],
    "requestBody": {"required": true, "content": {
      "application/octet-stream": {"schema": {"$ref": "#/components/schemas/Picture"}},
      "image/*": {"schema": {"$ref": "#/components/schemas/Picture"}},
      "multipart/form-data": {"schema": {"type": "object", "required": ["image"],
        "properties": {"image": {"$ref": "#/components/schemas/Picture"}}}}}},
    "responses": {
      "200": {"description": "The frame object of a .jsonl file",
              "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Frame"}}}},
      "default": {"$ref": "#/components/responses/Failure"}}}},
  "/v1/vision/detection": {"post": {
    "operationId": "deepstackDetect", "summary": "DeepStack and CodeProject.AI: detect with the first model",
    "requestBody": {"$ref": "#/components/requestBodies/DeepStack"},
    "responses": {"200": {"$ref": "#/components/responses/Predictions"},
                  "default": {"$ref": "#/components/responses/Failure"}}}},
  "/v1/vision/custom/{model}": {"post": {
    "operationId": "deepstackCustom", "summary": "DeepStack and CodeProject.AI: detect with a named model",
    "parameters": [{"name": "model", "in": "path", "required": true, "schema": {"type": "string"}}],
    "requestBody": {"$ref": "#/components/requestBodies/DeepStack"},
    "responses": {"200": {"$ref": "#/components/responses/Predictions"},
                  "default": {"$ref": "#/components/responses/Failure"}}}},
  "/v1/vision/custom/list": {"post": {
    "operationId": "deepstackList", "summary": "DeepStack and CodeProject.AI: the models' names",
    "responses": {
      "200": {"description": "The names", "content": {"application/json": {"schema": {
        "type": "object", "required": ["success", "models"],
        "properties": {"success": {"type": "boolean"}, "models": {"type": "array", "items": {"type": "string"}}}}}}},
      "default": {"$ref": "#/components/responses/Failure"}}}},
  "/models": {"get": {
    "operationId": "models", "summary": "The models, the default first",
    "responses": {
      "200": {"description": "The models", "content": {"application/json": {"schema": {
        "type": "object", "required": ["models"],
        "properties": {"models": {"type": "array", "items": {"$ref": "#/components/schemas/Model"}}}}}}},
      "default": {"$ref": "#/components/responses/Failure"}}}},
  "/health": {"get": {
    "operationId": "health", "summary": "Whether the service can detect",
    "responses": {"200": {"$ref": "#/components/responses/Health"}, "503": {"$ref": "#/components/responses/Health"},
                  "default": {"$ref": "#/components/responses/Failure"}}}},
  "/metrics": {"get": {
    "operationId": "metrics", "summary": "Figures for Prometheus",
    "responses": {
      "200": {"description": "Prometheus' text format", "content": {"text/plain": {"schema": {"type": "string"}}}},
      "default": {"$ref": "#/components/responses/Failure"}}}}},
"components": {
  "securitySchemes": {
    "header": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
    "bearer": {"type": "http", "scheme": "bearer"},
    "basic": {"type": "http", "scheme": "basic", "description": "The key is the password, with any user name"},
    "query": {"type": "apiKey", "in": "query", "name": "api_key"}},
  "requestBodies": {"DeepStack": {"required": true, "content": {"multipart/form-data": {"schema": {
    "type": "object", "required": ["image"], "properties": {
      "image": {"$ref": "#/components/schemas/Picture"},
      "min_confidence": {"type": "number", "minimum": 0, "maximum": 1},
      "max_boxes": {"$ref": "#/components/schemas/MaxBoxes"},
      "api_key": {"type": "string"}}}}}}},
  "responses": {
    "Failure": {
      "description": "400 a bad picture or parameter, 401 no key, 403 a foreign Host, 404 no such model, 413 too large, 500 the model or its device failed, 503 busy, with Retry-After",
      "content": {"application/json": {"schema": {"type": "object", "required": ["success", "error"],
        "properties": {"success": {"type": "boolean", "enum": [false]}, "error": {"type": "string"}}}}}},
    "Health": {"description": "It is down once a device has failed on three requests in a row",
      "content": {"application/json": {"schema": {"type": "object", "required": ["status", "version", "queue"],
        "properties": {"status": {"type": "string", "enum": ["ok", "down"]}, "version": {"type": "string"},
                       "queue": {"type": "integer"}}}}}},
    "Predictions": {"description": "The best first, and at most 20 unless max_boxes says otherwise",
      "content": {"application/json": {"schema": {
        "type": "object", "required": ["success", "predictions", "count", "inferenceMs", "processMs"],
        "properties": {"success": {"type": "boolean"}, "count": {"type": "integer"},
                       "inferenceMs": {"type": "integer"}, "processMs": {"type": "integer"},
                       "predictions": {"type": "array", "items": {"$ref": "#/components/schemas/Prediction"}}}}}}}},
  "schemas": {
    "Picture": {"type": "string", "format": "binary", "description": "A file such as JPEG or PNG"},
    "MaxBoxes": {"type": "integer", "minimum": 0, "maximum": 1000000, "description": "Keep only the best; 0 keeps all"},
    "Points": {"type": "array", "items": {"type": "array", "items": {"type": "number"}}},
    "Frame": {"type": "object", "required": ["frame_id", "objects"], "properties": {
      "frame_id": {"type": "integer"}, "objects": {"type": "array", "items": {"$ref": "#/components/schemas/Object"}}}},
    "Object": {"type": "object", "required": ["class_id", "name", "relative_coordinates", "confidence"],
      "description": "Places are fractions of the upright picture. A box may reach outside it.",
      "properties": {
        "class_id": {"type": "integer"}, "name": {"type": "string"}, "confidence": {"type": "number"},
        "relative_coordinates": {"type": "object", "required": ["center_x", "center_y", "width", "height"],
          "properties": {"center_x": {"type": "number"}, "center_y": {"type": "number"},
                         "width": {"type": "number"}, "height": {"type": "number"}}},
        "keypoints": {"$ref": "#/components/schemas/Points"}, "corners": {"$ref": "#/components/schemas/Points"},
        "polygons": {"type": "array", "items": {"$ref": "#/components/schemas/Points"}}}},
    "Prediction": {"type": "object", "required": ["label", "confidence", "x_min", "y_min", "x_max", "y_max"],
      "properties": {"label": {"type": "string"}, "confidence": {"type": "number"}, "x_min": {"type": "integer"},
                     "y_min": {"type": "integer"}, "x_max": {"type": "integer"}, "y_max": {"type": "integer"}}},
    "Model": {"type": "object", "required": ["name", "task", "width", "height", "thresh", "device", "precision", "classes"],
      "properties": {"name": {"type": "string"}, "task": {"type": "string", "enum": ["detect", "segment", "pose", "obb"]},
                     "width": {"type": "integer"}, "height": {"type": "integer"}, "thresh": {"type": "number"},
                     "device": {"type": "string"}, "precision": {"type": "string"},
                     "classes": {"type": "array", "items": {"type": "string"}}}}}}}
)json";

}  // namespace detector::server
