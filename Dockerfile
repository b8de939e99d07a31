FROM python:3.11-slim AS build
RUN python -m venv /opt/cardiac-audit
ENV PATH=/opt/cardiac-audit/bin:$PATH PIP_NO_CACHE_DIR=1
WORKDIR /source
COPY requirements.txt .
RUN pip install --requirement requirements.txt
COPY . .
RUN pip install --no-deps .

FROM python:3.11-slim
# Charts in PNG are lettered in this face, as most browsers letter those in SVG.
RUN apt-get update && apt-get install -y --no-install-recommends fonts-liberation && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home audit && install --directory --owner audit --mode 700 /data
COPY --from=build /opt/cardiac-audit /opt/cardiac-audit
ENV PATH=/opt/cardiac-audit/bin:$PATH CARDIAC_AUDIT_HOME=/data PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["cardiac-audit"]
CMD ["serve", "--host", "0.0.0.0"]
