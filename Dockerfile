FROM python:3.11-slim

COPY . /src
RUN pip install --no-cache-dir --constraint /src/constraints.txt '/src[scale,kafka]' && rm -r /src

USER 10001
WORKDIR /tmp
EXPOSE 8000
ENTRYPOINT ["qss"]
CMD ["serve", "--host", "0.0.0.0"]
