# agent-reach run --config weather_mail.yaml --to email=you@example.com
version: "0.2"
description: Fetch the forecast, have a model say what to wear, and mail both

vars:
  city: {default: Lisbon, settable: true}
  latitude: {default: 38.72, settable: true}
  longitude: {default: -9.14, settable: true}
  weather_url: {default: "https://api.open-meteo.com/v1/forecast"}

agents:
  weather:
    type: http
    url: "{{ weather_url }}"
    params:
      latitude: "{{ latitude }}"
      longitude: "{{ longitude }}"
      daily: temperature_2m_max,precipitation_sum
      forecast_days: 1
    retry: 2
  advise:
    type: llm
    prompt: "In two sentences, say what to wear in {{ city }} today. The forecast: {{ today }}"

workflow:
  steps:
    - name: forecast
      tool: weather
      output_filter: "{'degrees': x['daily']['temperature_2m_max'][0], 'rain_mm': x['daily']['precipitation_sum'][0]}"
      output_key: today
    - name: advice
      tool: advise
      when: "{{ has_model }}"
      output_key: advice

report:
  title: "{{ city }}: {{ today.degrees }} °C, {{ today.rain_mm }} mm of rain"
  body: "{{ advice | default('No model took part.') | md }}"
